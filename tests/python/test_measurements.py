"""Tasks, sources, files, shifts and slice sums, beside NumPy."""

import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import trefoil
from formulas import Host, random_links, shifted, slice_sums
from support import BACKEND, DATA, DIRECTIONS, EXTENTS, Test, job, noise

HOSTS = (Host(), Host("tzyx", "even_odd", "txyz", "ukqcd", "mass", "signed_links"))
PION = {"type": "pion_correlator", "operator": "M", "solver": "cg"}


class Measurements(Test):
    def test_a_shift_is_the_link_times_the_neighbour(self) -> None:
        links = random_links(EXTENTS)
        for backend, host in ((BACKEND, HOSTS[0]), (BACKEND, HOSTS[1]), ("reference", HOSTS[1])):
            context = self.context(job(), backend=backend, **dataclasses.asdict(host))
            context.set_links("U", host.pack_links(host.own_links(links)))
            for site, theta in (((4, 3), 0), ((3,), 1), ((2, 3), 0.3), ((4, 3, 4, 3), 1)):
                psi = noise(*EXTENTS, *site)
                batch = np.array([host.pack(psi), 2 * host.pack(psi)])
                for d, axis in enumerate(DIRECTIONS):
                    for step in (1, -1):
                        moved = context.shift("U", batch, axis, step, theta=theta, components=psi[0, 0, 0, 0].size)
                        wanted = host.pack(shifted(links, psi, d, step, theta))
                        self.assert_close(moved, [wanted, 2 * wanted], 1e-14)

    def test_slice_sums_are_the_fourier_transform(self) -> None:
        momenta = [[0, 0, 0], [1, 0, 0], [-1, 1, 2]]
        for host in HOSTS:
            context = self.context(job(), **dataclasses.asdict(host))
            for site in ((), (5,), (4, 3), (4, 4)):
                field = noise(*EXTENTS, *site)
                self.assert_close(context.slice_sums("S", host.pack(field), momenta), slice_sums(field, momenta), 1e-14)
                self.assert_close(context.slice_sums("U", host.pack(field.real)), field.real.sum((0, 1, 2)), 1e-14)

    def test_a_source_a_solve_and_slice_sums_give_the_pion_of_the_task(self) -> None:
        context = self.context(job(point={"type": "point_source"}))
        solutions = context.solve("cg", "M", context.source("point", "M")).x
        by_hand = context.slice_sums("M", (abs(solutions) ** 2).sum((0, 2)))
        self.assert_close(by_hand, context.run_task(PION)["correlator"], 1e-12)
        np.testing.assert_array_equal(context.source("point", "M", numbers=range(4, 6))[:, 0], np.eye(12)[4:6])

    def test_a_propagator_is_solved_once_for_the_host_and_its_tasks(self) -> None:
        quark = {"type": "quark_propagator", "operator": "M", "solver": "cg", "source": "point"}
        document = job(point={"type": "point_source"}, u=quark, M={"boundary": [0.5, 0, 0, 1]})
        context = self.context(document, gamma_basis="ukqcd", normalisation="mass", boundary="spread")
        solutions = context.source("u", "M")
        self.assert_close(context.apply("M", solutions), context.source("point", "M"), 1e-12)
        pion = context.run_task({"type": "mesons", "quarks": ["u", "u"], "gammas": [["g5", "g5"]]})["correlators"]
        by_hand = context.slice_sums("M", (abs(solutions) ** 2).sum((0, 2))) / (2 * 0.13) ** 2
        self.assert_close(by_hand, np.array(pion)[0, 0, :, 0], 1e-13)
        self.assertEqual(context.report()["nodes"]["/nodes/u"]["computations"], 1)

    def test_a_step_of_smearing_is_a_sum_of_shifts(self) -> None:
        context = self.context(job(W={"type": "gaussian_smearing", "gauge": "U", "alpha": 0.25, "steps": 1}))
        b = noise(2, 384, 4, 3)
        hops = np.sum([context.shift("U", b, axis, step) for axis in DIRECTIONS[:3] for step in (1, -1)], axis=0)
        self.assert_close(context.smear("W", "M", b), (b + 0.25 * hops) / 2.5, 1e-14)

    def test_a_task_sees_new_links_and_leaves_the_job_as_it_was(self) -> None:
        plaquette = {"type": "plaquette", "gauge": "U"}
        context = self.context(job() | {"tasks": [plaquette]})
        before = context.report()["job"]
        context.set_links("U", np.broadcast_to(np.eye(3), (384, 4, 3, 3)))
        self.assertEqual(context.run_task(plaquette)["plaquette"], 1)
        smeared = {"type": "stout", "gauge": "U", "rho": 0.1}
        self.assertAlmostEqual(context.run_task(plaquette | {"gauge": smeared})["plaquette"], 1, delta=1e-14)
        for bad, phrase in (
            ({"gauge": "V"}, "unknown name"),
            ({"gauge": {"type": "gauge_file", "path": "no"}}, "open"),
        ):
            with self.assertRaisesRegex(trefoil.InputError, phrase):
                context.run_task(plaquette | bad)
        with self.assertRaises(trefoil.NotConverged) as caught:
            context.run_task(PION | {"solver": {"type": "cg", "max_iterations": 2}})
        self.assertFalse(caught.exception.partial["solves"][0]["converged"])
        self.assertEqual(context.report()["job"], before)
        self.assertEqual([task["plaquette"] for task in context.run()["tasks"]], [1])

    def test_files_are_read_back_as_they_were_written(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        links, solutions = Path(folder.name) / "links", Path(folder.name) / "solutions"
        context = self.context(job(z={"type": "z2_source", "count": 2}), gamma_basis="ukqcd")
        saved = context.run_task({"type": "save_gauge", "gauge": "U", "path": links})
        context.run_task({"type": "propagator", "operator": "M", "solver": "cg", "source": "z", "path": solutions})
        gauge = trefoil.read(links, backend=BACKEND)
        np.testing.assert_array_equal(gauge.values, context.links("U"))
        self.assertEqual((gauge.info["checksum"], gauge.shape.global_extents), (saved["checksum"], EXTENTS))
        x = trefoil.read(solutions, backend=BACKEND, gamma_basis="ukqcd").values
        self.assert_close(context.apply("M", x), context.source("z", "M"), 1e-12)

        stored = (DATA / "prop_4x4x4x8_twisted_source0_f32.lime").read_bytes()
        single = trefoil.read(DATA / "prop_4x4x4x8_twisted_source0_f32.lime", backend=BACKEND, precision="single")
        self.assertEqual(single.values.dtype, np.complex64)
        self.assertIn(single.values.astype(">c8").tobytes(), stored)

    def test_variables_and_families_make_nodes(self) -> None:
        family = {"for": {"r": [1, -1]}, "type": "twisted_clover", "gauge": "U", "kappa": "$kappa", "mu": "$r / 10"}
        document = job(**{"M{r:+}": family | {"csw": 1.2}}) | {"let": {"kappa": 0.13}}
        context, b = self.context(document), noise(384, 12)
        np.testing.assert_array_equal(context.apply("M+1", b), context.apply("M", b))
        self.assertEqual(context.report()["job"]["nodes"]["M-1"]["mu"], -0.1)
        with self.assertRaisesRegex(trefoil.InputError, r"/nodes/M\{r:\+\}/kappa: .* comes from \"\$kappa\""):
            self.context(document | {"let": {"kappa": -1}})
        with self.assertRaisesRegex(trefoil.InputError, "/for: only `trefoil run` loops"):
            self.context(document | {"for": {"conf": [1, 2]}})

    def test_refusals(self) -> None:
        context, b = self.context(job(point={"type": "point_source"})), noise(384, 12)
        cases: list[tuple[str, Callable[[], object]]] = [
            ("use 1 or -1", lambda: context.shift("U", b, "x", 2)),
            ("expected a gauge field", lambda: context.shift("M", b, "x")),
            ("colour its last axis", lambda: context.shift("U", b.reshape(384, 3, 4), "x")),
            ("384 sites", lambda: context.slice_sums("U", b[1:])),
            ("in integers", lambda: context.slice_sums("U", b, [[1, 0]])),
            ("too few", lambda: context.source("point", "M", numbers=range(11, 13))),
            ("expected a source", lambda: context.source("cg", "M")),
            ("cannot open", lambda: trefoil.read("no such file", backend=BACKEND)),
        ]
        for phrase, call in cases:
            with self.subTest(phrase), self.assertRaisesRegex(trefoil.InputError, phrase):
                call()
