"""Memory is as predicted, and work does not grow faster than the job."""

import json
import os
import subprocess
import unittest

from support import COMMAND, CommandTest, address_limit, needs_no_sanitizer

THREADS = {"OMP_NUM_THREADS": "2"}


def measuring(lattice, *solvers, **keys):
    nodes = {
        "U": {"type": "gauge_start", "lattice": lattice, "start": "hot"},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.1, "mu": 0.1, "csw": 1},
    }
    return {
        "version": 1,
        "nodes": nodes,
        "tasks": [{"type": "pcac", "operator": "M", "solver": s} | keys for s in solvers],
    }


@needs_no_sanitizer
class Memory(CommandTest):
    def assert_as_predicted(self, job):
        memory = self.succeed(job, backend="cpu", env=THREADS | {"TREFOIL_POISON": "0"})["memory"]  # Poison writes all.
        predicted = memory["program_bytes"] + memory["expected_bytes"]
        self.assert_close([predicted], [memory["resident_bytes"]], 0.15)
        self.succeed(job, backend="cpu", env=THREADS, preexec_fn=address_limit(int(1.15 * predicted / 2**20) + 30))
        return memory

    def test_the_results_of_many_mesons_count(self):
        job = measuring([2, 2, 2, 32])
        job["nodes"]["u"] = {"type": "quark_propagator", "operator": "M", "solver": {"type": "cg", "tolerance": 0.1}}
        job["tasks"] = [{"type": "mesons", "quarks": ["u", "u"], "gammas": "all", "momenta": 3}]
        words = ["run", self.write_job(job), "--backend", "cpu", "--quiet", "--report", self.folder / "report.json"]
        with subprocess.Popen([COMMAND, *words], env=os.environ | THREADS, stderr=subprocess.DEVNULL) as process:
            usage = os.wait4(process.pid, 0)[2]  # The report's `resident_bytes` is read before its text is made.
        memory = json.loads((self.folder / "report.json").read_text())["memory"]
        self.assert_close([memory["program_bytes"] + memory["expected_bytes"]], [1024 * usage.ru_maxrss], 0.15)

    def test_solvers_give_back_what_they_have_kept(self):
        recalling = {"type": "chronological", "depth": 12, "solver": {"type": "cg", "tolerance": 0.1}}
        self.assert_as_predicted(measuring([8, 8, 8, 16], *4 * [recalling], sources=12, batch=1))

    def test_a_basis_or_a_history_that_an_easy_solve_does_not_fill(self):
        for solver, batch in (
            ({"type": "gcr", "restart": 24, "tolerance": 0.01}, 3),
            ({"type": "fgmres", "restart": 24, "tolerance": 0.01}, 3),
            ({"type": "gcr", "restart": 24, "tolerance": 0.01, "preconditioner": {"type": "mr"}}, 3),
            ({"type": "chronological", "depth": 12, "solver": {"type": "cg", "tolerance": 0.1}}, 2),
        ):
            with self.subTest(solver):
                self.assert_as_predicted(measuring([8, 8, 8, 4], solver, sources=batch, batch=batch))

    def test_a_direct_coarsest_solve_on_many_threads(self):
        levels = [{"block": [2, 2, 2, 2], "vectors": 32, "direct": True}]
        job = measuring([4, 4, 4, 8], {"type": "multigrid", "operator": "M", "levels": levels, "bootstraps": 0})
        env = {"OMP_NUM_THREADS": "8", "OMP_WAIT_POLICY": "passive", "TREFOIL_POISON": "0"}
        memory = self.succeed(job, backend="cpu", env=env)["memory"]
        self.assert_close([memory["program_bytes"] + memory["expected_bytes"]], [memory["resident_bytes"]], 0.15)

    def test_the_terms_of_an_action_keep_their_histories_at_once(self):
        recalling = {"type": "chronological", "depth": 12, "solver": {"type": "cg", "tolerance": 0.1}}
        terms = 4 * [{"type": "determinant", "operator": "M", "solver": recalling}]
        job = measuring([8, 8, 8, 8])
        level = {"integrator": "leapfrog", "steps": 1, "terms": terms}
        job["tasks"] = [{"type": "hmc", "gauge": "U", "trajectories": 1, "length": 0.01, "levels": [level]}]
        self.assert_as_predicted(job)

    def test_eigenvectors_that_wait_for_a_later_task(self):
        job = measuring([8, 8, 4, 4], {"type": "gcr", "restart": 80, "tolerance": 0.1}, sources=1)
        job["nodes"]["modes"] = {"type": "lanczos", "count": 40, "basis": 56, "max_restarts": 1, "tolerance": 0.5}
        deflated = {"type": "deflated", "eigensolver": "modes", "solver": {"type": "cg", "tolerance": 0.1}}
        (using,) = measuring([], deflated, sources=1)["tasks"]
        job["tasks"] = [using, *job["tasks"], using]
        memory = self.assert_as_predicted(job)
        self.assert_close([memory["expected_bytes"]], [memory["peak_bytes"]], 0.05)

    def test_multigrid(self):
        multigrid = {"type": "multigrid", "operator": "M", "bootstraps": 1}
        outer = {"type": "gcr", "precision": "single", "restart": 8, "preconditioner": multigrid}
        self.assert_as_predicted(measuring([8, 8, 8, 16], {"type": "even_odd", "tolerance": 1e-4, "solver": outer}))

    def test_a_field_is_written_in_small_pieces(self):
        task = {"type": "save_gauge", "gauge": {"type": "gauge_start", "lattice": [16, 16, 16, 24]}, "path": "out"}
        self.assert_as_predicted({"version": 1, "tasks": [task]})

    def test_inline_fields_are_resident_one_at_a_time(self):
        def plaquettes(count):
            task = {"type": "plaquette", "gauge": {"type": "gauge_start", "lattice": [12, 12, 12, 12]}}
            return {"version": 1, "tasks": count * [task]}

        one, many = (self.assert_as_predicted(plaquettes(count)) for count in (1, 100))
        self.assertEqual(many["peak_bytes"], one["peak_bytes"])


class Work(CommandTest):
    def test_a_deep_stack_is_checked(self):
        """Work that doubled with each level would never end."""
        solver = {"type": "mr"}
        for _ in range(60):
            solver = {"type": "sap", "block": [2, 2, 2, 2], "solver": solver}
        outcome = self.trefoil("check", self.write_job(measuring([4, 4, 4, 4], solver)), "--backend", "cpu")
        self.assertEqual(outcome.status, 0, outcome.err)


if __name__ == "__main__":
    unittest.main()
