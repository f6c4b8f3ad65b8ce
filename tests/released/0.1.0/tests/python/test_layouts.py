"""A host's conventions, against formulas in those conventions and against tmLQCD's own numbers."""

import dataclasses
import itertools
import json
import os
import struct
from pathlib import Path

import numpy as np
import trefoil
from formulas import GAMMAS, Host, random_links
from support import BACKEND, DATA, EXAMPLES, EXTENTS, Array, Json, Test, job, noise

TMLQCD = Host(axes="zyxt", directions="txyz", boundary="spread", normalisation="mass")
THETA = (0.3, -1, 0, 1)


def lime_arrays(path: Path, kind: bytes, *site: int) -> list[Array]:
    """Of a 4x4x4x8 file."""
    data, start, found = path.read_bytes(), 0, []
    while start < len(data):
        size, name = struct.unpack_from(">8xQ128s", data, start)
        if name.rstrip(b"\0") == kind:
            stored = np.frombuffer(data, ">c16", size // 16, start + 144).reshape(8, 4, 4, 4, *site)
            found.append(np.moveaxis(stored, (3, 2, 1, 0), range(4)))
        start += 144 + size + -size % 8
    return found


class Layouts(Test):
    def hosted(self, host: Host, links: Array, backend: str = BACKEND, /, **nodes: Json) -> trefoil.Context:
        context = self.context(job(links.shape[:4], **nodes), backend=backend, **dataclasses.asdict(host))
        context.set_links("U", host.pack_links(links))
        return context

    def test_the_operator_is_the_formula_in_the_hosts_conventions(self) -> None:
        orders = itertools.cycle(itertools.product(("xyzt", "tzyx", "zyxt", "ytxz"), ("lexicographic", "even_odd")))
        directions = itertools.cycle(("xyzt", "txyz", "tzyx", "zxty", "yzxt"))
        psi = noise(*EXTENTS, 4, 3)
        for conventions in itertools.product(GAMMAS, ("kappa", "mass"), ("last_slice", "spread", "signed_links")):
            host = Host(*next(orders), next(directions), *conventions)
            links = host.own_links(random_links(EXTENTS))
            image = host.dirac(links, psi, THETA, 0.13, 0.1, 1.2)
            for backend in (BACKEND, "reference"):
                with self.subTest(host=host, backend=backend):
                    context = self.hosted(host, links, backend, M={"boundary": THETA})
                    np.testing.assert_array_equal(context.links("U"), host.pack_links(links))
                    self.assert_close(context.apply("M", host.pack(psi)), host.pack(image), 1e-14)

    def test_solutions_shifts_and_eigenpairs_are_those_of_the_hosts_operator(self) -> None:
        host = Host("tzyx", "even_odd", "txyz", "ukqcd", "mass", "spread")
        links, psi = random_links(EXTENTS), noise(*EXTENTS, 4, 3)
        context = self.hosted(
            host,
            links,
            M={"boundary": THETA},
            symmetric={"type": "schur", "operator": "M", "symmetric": True},
            modes={"type": "lanczos", "count": 2, "end": "highest"},
        )
        b = host.pack(host.dirac(links, psi, THETA, 0.13, 0.1, 1.2))
        solution = context.solve("cg", "M", b)
        self.assert_close(solution.x, host.pack(psi), 1e-12)
        self.assertEqual(context.solve("cg", "M", b, out=solution.x, guess=True).iterations, [0])
        self.assert_close(np.vdot(b, context.solve("cg", "M", b, adjoint=True).x), np.vdot(solution.x, b), 1e-11)

        # A source on the odd sites alone has the Schur complement's solution there.
        odd = host.pack(psi, parity=1)
        whole = context.solve("cg", "M", np.concatenate([0 * odd, odd])).x
        self.assert_close(context.apply("S", whole[len(odd) :]), odd, 1e-12)
        self.assert_close(context.apply("N", odd), context.apply("S", context.apply("S", odd), adjoint=True), 1e-14)

        shifts = [0.5, 0.0, 7.0]
        for shift, x in zip(shifts, context.solve_shifts("cg", "N", shifts, odd).x, strict=True):
            self.assert_close(context.apply("N", x) + shift * x, odd, 2e-13)
        values, vectors = context.eigensolve("modes", "N")
        self.assert_close(context.apply("N", vectors), values[:, None, None] * vectors, 1e-9)
        self.assert_close(np.linalg.norm(vectors, axis=(1, 2)), [1, 1], 1e-13)

        context.set("/nodes/M/csw", 0)  # M_oo is then 1 + 2 i kappa mu gamma_5, over 2 kappa.
        gamma5 = np.linalg.multi_dot([GAMMAS["ukqcd"][d] for d in (3, 0, 1, 2)])
        diagonal = np.eye(4) / 0.26 + 0.1j * gamma5
        self.assert_close(diagonal @ context.apply("symmetric", odd), context.apply("S", odd), 1e-14)
        self.assert_close(context.trace_log("M"), len(odd) * 3 * np.linalg.slogdet(diagonal)[1], 1e-13)

    def tmlqcd(self, **nodes: Json) -> trefoil.Context:
        (links,) = lime_arrays(EXAMPLES / "hmc_4x4x4x8_f64.ildg", b"ildg-binary-data", 4, 3, 3)
        return self.hosted(TMLQCD, links, M={"mu": 0.01, "csw": 1.769}, **nodes)

    def test_the_propagator_is_tmlqcds_file_as_it_stands(self) -> None:
        stored = lime_arrays(DATA / "prop_4x4x4x8_twisted_12sources_f64.lime", b"scidac-binary-data", 12)
        sources = np.zeros((12, 512, 12))
        sources[:, 0] = np.eye(12)
        self.assert_close(self.tmlqcd().solve("cg", "M", sources).x, [TMLQCD.pack(x) for x in stored], 1e-10)

    def test_actions_and_forces_are_tmlqcds(self) -> None:
        wanted = json.loads((DATA / "tmlqcd_values.json").read_text())["force"]
        x, y, z, t, s, c = np.indices((4, 4, 4, 8, 4, 3))
        phi = np.cos(1 + x + 2 * y + 3 * z + 5 * t + 7 * s + 11 * c).astype(complex)
        phi += 1j * np.sin(2 + 3 * x + 5 * y + 7 * z + 2 * t + s + 4 * c + x * t + y * z)
        phi = TMLQCD.pack(phi * np.exp(-1j * np.pi * t / 8), parity=1)

        def assert_force(added: Array, *parts: str) -> None:
            for entry in wanted["derivatives"]:
                x, y, z, t = entry["site"]
                got = added[((t * 4 + x) * 4 + y) * 4 + z, (entry["direction"] + 1) % 4, entry["a"] - 1]
                self.assertAlmostEqual(got, sum(entry[part] for part in parts), delta=1e-10)
            if len(parts) == 1:
                self.assert_close(np.sum(added**2), wanted["sum_of_squared_derivatives"][parts[0]], 1e-11)

        context = self.tmlqcd()
        context.set_pseudofermion("det", phi)
        self.assert_close(context.pseudofermion("det"), phi.reshape(-1, 12), 1e-15)
        self.assert_close(context.action("det", "U"), wanted["S_pf"] + wanted["S_det"], 1e-13)
        momenta = np.ones((512, 4, 8))
        context.add_force("det", "U", -0.5, momenta)
        assert_force((momenta - 1) / -0.5, "S_pf", "S_det")

        self.assert_close(-2 * (context.trace_log("M") + 256 * 12 * np.log(0.26)), wanted["S_det"], 1e-12)
        momenta[:] = 0
        context.add_trace_log_force("M", -2, momenta)
        assert_force(momenta, "S_det")

        # Q+ Q- is S S^dagger between two gamma_5, and also S^dagger S at -mu; this host's S is over 2 kappa.
        half = context.solve("cg", "S", np.diag([1, 1, -1, -1]) @ phi / 0.26).x
        momenta[:] = 0
        context.add_solution_force("S", [1], context.solve("cg", "S", half, adjoint=True).x, momenta, adjoint=True)
        assert_force(momenta, "S_pf")
        context.set("/nodes/M/mu", -0.01)
        solution = context.solve("cg", "N", phi / 0.26).x
        momenta[:] = 0
        context.add_solution_force("S", [3, -0.5], np.stack([solution, 2 * solution]), momenta)
        assert_force(momenta, "S_pf")

    def test_links_near_su3_are_projected_with_a_warning_and_others_refused(self) -> None:
        links = Host().pack_links(random_links(EXTENTS))
        context = self.context(job())
        with self.assertLogs("trefoil", "WARNING") as logs:
            context.set_links("U", links.astype(np.complex64))
        self.assertIn("projected", logs.output[0])
        self.assert_close(np.linalg.det(context.links("U")), np.ones(links.shape[:2]), 1e-15)
        with self.assertRaisesRegex(trefoil.InputError, "/host/boundary"):
            context.set_links("U", Host().pack_links(Host(boundary="signed_links").own_links(random_links(EXTENTS))))
        self.assert_close(context.links("U"), links, 1e-6)

    def test_fields_that_are_no_spinors_are_ordered_but_not_rotated(self) -> None:
        plugins = [str(Path(os.environ["TREFOIL_BUILD"]) / "lib" / "test_plugins")]
        toy = job(M={"type": "toy_stencil", "gauge": "U", "form": "staggered", "mass": 0.1})
        toy["nodes"] = {name: toy["nodes"][name] for name in ("U", "M")}
        host, psi = Host(axes="tzyx", sites="even_odd"), noise(*EXTENTS, 3)
        plain = self.context(toy, plugin_path=plugins).apply("M", Host().pack(psi))
        image = np.moveaxis(plain.reshape(*EXTENTS[::-1], 3), (3, 2, 1, 0), range(4))
        context = self.context(toy, plugin_path=plugins, **dataclasses.asdict(host))
        self.assert_close(context.apply("M", host.pack(psi)), host.pack(image), 1e-15)
        for key, value, phrase in (("gamma_basis", "ukqcd", "no spinors"), ("normalisation", "mass", "no `kappa`")):
            with self.assertRaisesRegex(trefoil.InputError, phrase):
                self.context(toy, plugin_path=plugins, **{key: value}).apply("M", plain)
