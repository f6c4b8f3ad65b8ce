"""Arrays of NumPy, and through DLPack those of other libraries. CuPy and PyTorch are used where they have a device."""

import importlib
import importlib.util
import unittest
from typing import Any

import numpy as np
import trefoil
from support import BACKEND, Array, Test, job, noise


class Foreign:
    """Has nothing but DLPack."""

    def __init__(self, array: Array, device: int = 1) -> None:
        self.array = array
        self.device = device

    def __dlpack__(self) -> object:
        return self.array.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device, 0


class NumPyArrays(Test):
    def given(self, array: Array) -> Any:
        return array

    def taken(self, array: Any) -> Array:
        self.assertIsInstance(array, np.ndarray)
        return np.asarray(array)

    def test_fields_and_momenta_go_in_and_out(self) -> None:
        nodes = job(modes={"type": "lanczos", "count": 2, "end": "highest"})
        context, plain = self.context(nodes), self.context(job(U={"seed": 4}))
        context.set_links("U", self.given(plain.links("U")))
        b = noise(2, 384, 4, 3)
        self.assert_close(self.taken(context.apply("M", self.given(b))), plain.apply("M", b), 1e-15)
        self.assert_close(plain.apply("M", self.taken(context.solve("cg", "M", self.given(b)).x)), b, 2e-13)
        (x,) = self.taken(context.solve_shifts("cg", "N", [0.5], self.given(b[0, :192])).x)
        self.assert_close(plain.apply("N", x) + 0.5 * x, b[0, :192], 2e-13)
        values, vectors = context.eigensolve("modes", "N", like=self.given(b))
        self.assert_close(plain.apply("N", self.taken(vectors)), values[:, None, None] * self.taken(vectors), 1e-9)

        wanted = plain.draw_momenta("U", trefoil.Random(1, "momenta"))
        self.assertAlmostEqual(wanted.var(), 1, delta=0.05)
        momenta = self.given(wanted.copy())
        context.add_trace_log_force("M", 2, momenta)
        plain.add_trace_log_force("M", 2, wanted)
        self.assert_close(self.taken(momenta), wanted, 1e-15)

    def test_single_precision_arrays_get_the_rounded_results_of_double(self) -> None:
        single, double = self.context(job(), precision="single"), self.context(job())
        b = noise(2, 384, 12).astype(np.complex64)
        wanted = double.apply("M", b)
        self.assertEqual(wanted.dtype, np.complex128)
        image = self.taken(single.apply("M", self.given(b)))
        self.assertEqual(image.dtype, np.complex64)
        np.testing.assert_array_equal(image, wanted.astype(np.complex64))
        self.assertEqual(single.links("U").dtype, np.complex64)

        cold = double.solve("cg", "M", b)
        x = self.given(cold.x.astype(np.complex64))
        warm = double.solve("cg", "M", self.given(b), out=x, guess=True)
        self.assertLess(max(warm.iterations), 0.7 * min(cold.iterations))
        self.assert_close(self.taken(x), cold.x, 1e-7)

        momenta = single.draw_momenta("U", trefoil.Random(1, "momenta"))
        self.assertEqual(momenta.dtype, np.float32)
        precise, rounded = momenta.astype(float), self.given(momenta)
        double.add_trace_log_force("M", 2, precise)
        double.add_trace_log_force("M", 2, rounded)
        np.testing.assert_array_equal(self.taken(rounded), precise.astype(np.float32))

    def test_shifts_and_slice_sums_take_such_arrays(self) -> None:
        context, b = self.context(job()), noise(384, 4, 3)
        self.assert_close(self.taken(context.shift("U", self.given(b), "z")), context.shift("U", b, "z"), 1e-15)
        self.assert_close(context.slice_sums("U", self.given(b)), b.reshape(8, -1, 4, 3).sum(1), 1e-14)

    def test_the_slater_engine_follows_numpys_determinants(self) -> None:
        for is_complex in (False, True):
            matrices, rows = noise(3, 5, 5), noise(7, 3, 4, 5, seed=2)
            if not is_complex:
                matrices, rows = matrices.real.copy(), rows.real.copy()
            engine = trefoil.Slater(self.context(job()), 5, 3, is_complex=is_complex, delay=2)
            engine.set(self.given(matrices))
            for move, row in enumerate(rows):
                electron, values, slopes = move % 5, row[:, 0].copy(), row[:, 1:].copy()
                replaced = np.repeat(matrices[:, None], 4, axis=1)
                replaced[:, :, electron] = row
                wanted = np.linalg.det(replaced) / np.linalg.det(matrices)[:, None]
                self.assert_close(self.taken(engine.laplacian(electron, self.given(values))), wanted[:, 0], 1e-11)
                self.assert_close(self.taken(engine.gradient(electron, self.given(slopes))), wanted[:, 1:], 1e-11)
                self.assert_close(self.taken(engine.ratio(electron, self.given(values))), wanted[:, 0], 1e-11)
                _, after = engine.ratio_and_gradient(electron, self.given(values), self.given(slopes))
                self.assert_close(self.taken(after), wanted[:, 1:] / wanted[:, :1], 1e-11)
                accepted = np.arange(3) != move % 3
                engine.accept(self.given(accepted))
                matrices[accepted] = replaced[accepted, 0]
            self.assert_close(engine.determinants(), tuple(np.linalg.slogdet(matrices)), 1e-11)
            engine.recompute()
            self.assert_close(engine.inverse(1), np.linalg.inv(matrices[1]), 1e-13)


class PlainDLPack(Test):
    def test_a_capsule_is_used_in_place_and_checked(self) -> None:
        context, b, out = self.context(job()), noise(384, 12), noise(384, 12, seed=2)
        context.apply("M", Foreign(b), out=Foreign(out))
        np.testing.assert_array_equal(out, context.apply("M", b))
        for bad, phrase in (
            (Foreign(b.astype(np.complex64)), "holds complex64"),
            (Foreign(np.asfortranarray(b)), "not contiguous"),
            (Foreign(b, device=4), "cannot reach"),
        ):
            with self.assertRaisesRegex(trefoil.InputError, phrase):
                context.apply("M", bad, out=Foreign(out))
        with self.assertRaisesRegex(trefoil.InputError, "give `out`"):
            context.apply("M", Foreign(b))


class CuPyArrays(NumPyArrays):
    library_name = "cupy"

    def setUp(self) -> None:
        if BACKEND not in ("cuda", "hip") or importlib.util.find_spec(self.library_name) is None:
            raise unittest.SkipTest(f"needs a GPU backend and {self.library_name}")
        self.library = importlib.import_module(self.library_name)

    def given(self, array: Array) -> Any:
        return self.library.asarray(array)

    def taken(self, array: Any) -> Array:
        self.assertIsInstance(array, self.library.ndarray)
        return np.asarray(array.get())

    def test_work_that_is_still_queued_on_an_array_comes_first(self) -> None:
        context, b = self.context(job()), noise(384, 12)
        wanted = 2 * context.apply("M", b)
        field, slow = self.given(b), self.given(np.eye(8192))
        for _ in range(2):  # The first round also loads the kernels, which waits for the device.
            doubled = field + field * (slow @ slow @ slow)[0, 0]
            self.assert_close(self.taken(context.apply("M", doubled)), wanted, 1e-15)
            doubled *= 0

    def test_a_cpu_backend_refuses_device_memory(self) -> None:
        with self.assertRaisesRegex(trefoil.InputError, "cannot reach"):
            self.context(job(), backend="cpu").apply("M", self.given(noise(384, 12)))


class PyTorchArrays(CuPyArrays):
    library_name = "torch"

    def given(self, array: Array) -> Any:
        return self.library.as_tensor(array, device="cuda")

    def taken(self, array: Any) -> Array:
        self.assertTrue(array.is_cuda)
        return np.asarray(array.cpu())
