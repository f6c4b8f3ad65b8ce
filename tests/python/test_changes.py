"""After a change, a context gives what a new one would; and it keeps what is still good."""

from typing import Any

import numpy as np
import trefoil
from support import Json, Test, job, noise

MULTIGRID: dict[str, Json] = {
    "mg": {"type": "multigrid", "operator": "M", "levels": [{"block": [2, 2, 2, 2], "vectors": 8}]},
    "outer": {"type": "even_odd", "solver": {"type": "gcr", "preconditioner": "mg"}},
}
SOURCE = noise(4 * 2 * 6 * 8, 12)


def results(context: trefoil.Context) -> list[Any]:
    half = SOURCE[::2]
    return [
        context.apply("N", half),
        context.solve("recalling", "M", SOURCE).x,
        context.solve_shifts("cg", "N", [0.1], half).x,
        context.eigensolve("modes", "N").values,
        context.action("det", "U"),
        context.trace_log("M"),
        context.run()["tasks"][0]["action"],
    ]


class Changes(Test):
    def test_no_result_is_stale(self) -> None:
        def made(document: Json) -> trefoil.Context:
            context = self.context(document)
            context.set_pseudofermion("det", SOURCE[1::2])
            return context

        document = job(
            recalling={"type": "chronological", "solver": {"type": "cg", "tolerance": 1e-13}},
            modes={"type": "lanczos", "count": 1, "end": "highest"},
        )
        term = {"type": "determinant", "operator": "M", "solver": "cg"}
        document["tasks"] = [{"type": "force", "gauge": "U", "term": term}]
        context = made(document)
        before = results(context)
        changes = (
            ("M", "mu", 0.3),
            ("M", "csw", 0.5),
            ("M", "boundary", [0, 1, 0, 0]),
            ("U", "seed", 4),
            ("S", "rho", 1),
        )
        for node, key, value in changes:
            context.set(f"/nodes/{node}/{key}", value)
            document["nodes"][node][key] = value
            now = results(context)
            self.assertFalse(np.allclose(now[3], before[3]))
            for got, wanted in zip(now, results(made(document)), strict=True):
                self.assert_close(got, wanted, 1e-11)
            before = now

        document["nodes"]["U"]["seed"] = 5
        other = made(document)
        context.set_links("U", other.links("U"))
        context.set("/nodes/cg/max_iterations", 999)
        for got, wanted in zip(results(context), results(other), strict=True):
            self.assert_close(got, wanted, 1e-11)

    def test_a_refused_change_leaves_the_job_and_the_links(self) -> None:
        context = self.context(job(**MULTIGRID))
        context.set_links("U", self.context(job(U={"seed": 9})).links("U"))
        x, report = context.solve("outer", "M", SOURCE).x, context.report()
        for pointer, value, phrase in (
            ("/nodes/mg/levels/0/block", [3, 2, 2, 2], "does not divide"),
            ("/nodes/U", {"type": "gauge_file", "path": "absent"}, "absent"),
            ("/nodes/M", {"type": "normal", "operator": "N"}, "cycle"),
        ):
            with self.assertRaisesRegex(trefoil.InputError, phrase):
                context.set(pointer, value)
        after = context.report()
        after["memory"]["resident_bytes"] = report["memory"]["resident_bytes"]  # It counts Python's memory too.
        self.assertEqual(after, report)
        np.testing.assert_array_equal(context.solve("outer", "M", SOURCE).x, x)

    def test_what_a_node_chose_is_chosen_again(self) -> None:
        document = job((4, 4, 4, 4), mg={"type": "multigrid", "operator": "M"})
        context = self.context(document)
        before = context.report()["job"]["nodes"]["mg"]
        context.set("/nodes/U/lattice", [6, 6, 6, 6])
        document["nodes"]["U"]["lattice"] = [6, 6, 6, 6]
        self.assertNotEqual(context.report()["job"]["nodes"]["mg"], before)
        self.assertEqual(context.report()["job"], self.context(document).report()["job"])

    def test_the_multigrid_vectors_outlast_a_new_mu_and_follow_requests(self) -> None:
        context = self.context(job(**MULTIGRID))

        def work() -> tuple[int, int]:
            """The setups and refreshes since the node was last built."""
            self.assert_close(context.apply("M", context.solve("outer", "M", SOURCE).x), SOURCE, 1e-10)
            return done()

        def done() -> tuple[int, int]:
            report = context.report()["nodes"]["/nodes/mg"]
            return report["setups"], report["refreshes"]

        context.multigrid("mg", "update")
        self.assertEqual(done(), (1, 0))
        first = context.solve("outer", "M", SOURCE).x
        context.set("/nodes/M/mu", 0.02)
        self.assertEqual(work(), (0, 0))
        context.set("/nodes/M/mu", 0.1)
        np.testing.assert_array_equal(context.solve("outer", "M", SOURCE).x, first)
        context.set("/nodes/M/kappa", 0.12)
        self.assertEqual(work(), (0, 1))
        context.multigrid("mg", "refresh")
        context.set("/nodes/outer/tolerance", 1e-11)
        self.assertEqual(work(), (0, 2))
        context.multigrid("mg", "reset")
        self.assertEqual(work(), (1, 2))
        for pointer, value in (("/nodes/mg/seed", 5), ("/nodes/U/seed", 5)):
            context.set(pointer, value)
            self.assertEqual(work(), (1, 0))

    def test_the_same_links_or_value_again_cost_nothing(self) -> None:
        context = self.context(job(**MULTIGRID))
        context.solve("outer", "M", SOURCE)
        levels = context.report()["nodes"]["/nodes/mg"]["levels"]
        context.set_links("U", context.links("U"))
        context.set("/nodes/M/mu", 0.1)
        context.solve("outer", "M", SOURCE)
        report = context.report()["nodes"]["/nodes/mg"]
        self.assertEqual((report["setups"], report["levels"]), (1, levels))
