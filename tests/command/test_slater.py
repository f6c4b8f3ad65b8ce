"""The tasks vmc and dmc against exact energies, and trefoil bench slater."""

import json
import math
import unittest
from pathlib import Path

from support import BACKEND, COMMAND, EXAMPLES, CommandTest, needs_mpi

PLUGINS = COMMAND.parents[1] / "lib" / "trefoil"


def trap(electrons, alpha=0.8):
    return {"type": "harmonic_trap", "electrons": electrons, "alpha": alpha}


def vmc(**keys):
    return {"type": "vmc", "wavefunction": "psi", "walkers": 5, "sweeps": 8, "equilibration": 2} | keys


def dmc(**keys):
    return vmc(type="dmc", time_step=0.1) | keys


def job(orbitals, *tasks, **keys):
    return {"version": 1, "nodes": {"psi": {"type": "slater", "orbitals": orbitals} | keys}, "tasks": list(tasks)}


def energies(report):
    return [task["energy"] for task in report["tasks"]]


class Slater(CommandTest):
    def assert_energy(self, task, exact, largest_error):
        """Rounding sends a long walk elsewhere on another processor, so the bound must hold for any seed."""
        self.assertLess(task["error"], largest_error)
        self.assertLess(abs(task["energy"] - exact), 4 * task["error"], task)

    def test_the_example_finds_the_variational_and_the_exact_energy(self):
        variational, diffusion = self.succeed(json.loads((EXAMPLES / "trap.json").read_text()))["tasks"]
        self.assert_energy(variational, 30 * (0.8 + 1 / 0.8) / 2, 0.03)
        self.assert_energy(diffusion, 30, 0.03)

    def test_vmc_is_exact_at_any_time_step_and_in_single(self):
        tasks = [
            {"type": "vmc", "wavefunction": "psi", "walkers": 32, "sweeps": 500, "drift": drift, "time_step": step}
            for drift in (False, True)
            for step in (0.3, 3)
        ]
        for task in self.succeed(job(trap(4, 0.5), *tasks, precision="single"))["tasks"]:
            self.assert_energy(task, 9 * (0.5 + 1 / 0.5) / 2, 0.1)
            self.assertGreater(task["engine"]["scheduled_recomputations"], 0)

    def test_eigenstates_have_their_energy_and_no_variance(self):
        box = {"type": "plane_waves", "electrons": 19, "length": 3}
        for orbitals, exact in ((trap(35, 1), 157.5), (box, (6 + 12 * 2) * (2 * math.pi / 3) ** 2 / 2)):
            report = self.succeed(job(orbitals, vmc(), dmc()))
            self.assert_close(energies(report), [exact, exact], 1e-12)
            self.assertLess(max(task["error"] for task in report["tasks"]), 1e-12 * exact)

    def test_the_walk_depends_on_neither_the_delay_nor_the_backend(self):
        tasks = [task(delay=delay) for task in (vmc, dmc) for delay in (1, 3, 10)]
        wanted = energies(self.succeed(job(trap(10), *tasks), backend="reference"))
        self.assert_close(energies(self.succeed(job(trap(10), *tasks))), wanted, 1e-8)
        self.assertNotEqual(energies(self.succeed(job(trap(10), vmc(seed=1))))[0], wanted[0])

    def test_the_walk_does_not_depend_on_the_threads(self):
        walk = job(trap(35), vmc(walkers=128, sweeps=2, equilibration=0, time_step=0.3))
        one, two = (energies(self.succeed(walk, backend="cpu", env={"OMP_NUM_THREADS": n})) for n in "12")
        self.assertEqual(one, two)

    @needs_mpi
    def test_the_walk_does_not_depend_on_the_ranks(self):
        walk = job(trap(10, 0.6), vmc(walkers=7), dmc(walkers=7, sweeps=20))
        alone = self.succeed(walk)
        self.assertGreater(alone["tasks"][1]["combs"], 0)
        for ranks in 3, 7:  # With one walker each, a child may be several ranks from its parent.
            shared = self.succeed(walk, ranks=ranks)
            self.assert_close(energies(shared), energies(alone), 0 if BACKEND == "cpu" else 1e-8)
        self.assert_refused(self.run_job(job(trap(4), vmc(walkers=1)), ranks=2), "/tasks/0/walkers", "2 ranks")

    def test_the_effective_job_shows_the_delay(self):
        for keys, wanted in (({}, 8), ({"delay": 5}, 5), ({"delay": 10**12}, 20)):
            effective = self.succeed(job(trap(20), vmc(), vmc(delay=2), vmc(delay=21), **keys))["job"]
            self.assertEqual(effective["nodes"]["psi"]["delay"], wanted)
            self.assertEqual([task["delay"] for task in effective["tasks"]], [wanted, 2, 20])

    def test_bad_jobs_are_refused(self):
        for bad, *phrases in (
            (job(trap(4), vmc(), delay=0), "/nodes/psi/delay", "got 0"),
            (job(trap(4), vmc(delay=-3)), "/tasks/0/delay", "got -3"),
            (job(trap(11), vmc()), "/nodes/psi/orbitals/electrons", "use 10 or 20"),
            (job({"type": "plane_waves", "electrons": 8, "length": 1}, vmc()), "use 7 or 19"),
            (job(trap(4), vmc(wavefunction=trap(4))), "expected a node of kind wavefunction"),
            (job(trap(5984), vmc(walkers=10**5)), "of memory"),
        ):
            with self.subTest(phrases):
                self.assert_refused(self.run_job(bad), *phrases)

    def test_a_run_that_cannot_be_trusted_says_so(self):
        slow = vmc(time_step=1e-6, max_equilibration=50)
        del slow["equilibration"]
        for task, phrase in ((slow, "has not settled"), (vmc(time_step=1e6), "no move was accepted")):
            outcome = self.run_job(job(trap(4), task))
            self.assertEqual(outcome.status, 3)
            self.assertIn(phrase, outcome.report["tasks"][0]["failure"])
        short = self.run_job(job(trap(4), dmc(time_step=0.001, sweeps=50)))
        self.assertFalse(short.report["tasks"][0]["error_reliable"])
        self.assertIn("too short", short.err)

    def test_the_benchmark_verifies_what_it_times(self):
        report = self.folder / "bench.json"
        keys = [f"--set=/tasks/0/{key}" for key in ("electrons=70", "walkers=3", "complex=true")]
        outcome = self.trefoil("bench", "slater", "--backend", BACKEND, "--report", report, *keys)
        self.assertEqual(outcome.status, 0, outcome.err)
        figures = json.loads(report.read_text())
        self.assertTrue(0 < figures["relative_error"] < 1e-13)
        self.assertAlmostEqual(figures["speedup"], figures["rank_one_seconds"] / figures["seconds"])
        self.assert_refused(self.trefoil("bench", "slater", "--lattice", "4,4,4,4"), "no lattice")

    @unittest.skipUnless("avx2" in Path("/proc/cpuinfo").read_text(), "needs AVX2")
    def test_openblas_uses_the_vectors_of_the_processor(self):
        walk = job(trap(10), vmc())
        chosen = self.run_job(walk, backend="cpu")
        self.assertRegex(chosen.report["tasks"][0]["engine"]["arithmetic"], "Haswell|SkylakeX")
        self.assertNotIn("OPENBLAS_CORETYPE", chosen.err)
        slow = self.run_job(walk, backend="cpu", env={"OPENBLAS_CORETYPE": "Prescott"})
        self.assertIn("OPENBLAS_CORETYPE=Haswell", slow.err)
        self.assert_close(energies(slow.report), energies(chosen.report), 1e-8)

    @unittest.skipUnless(BACKEND == "cuda" and (PLUGINS / "slater_cublas-cuda.so").exists(), "needs cuBLAS and a card")
    def test_a_broken_cublas_costs_only_speed(self):
        (self.folder / "broken").mkdir()
        for version in (12, 13):
            (self.folder / "broken" / f"libcublas.so.{version}").write_text("")
        walk = job(trap(10), vmc())
        outcome = self.run_job(walk, env={"LD_LIBRARY_PATH": str(self.folder / "broken")})
        self.assertIn("libcublas", outcome.err)
        self.assertEqual(outcome.report["tasks"][0]["engine"]["arithmetic"], "portable kernels")
        self.assert_close(energies(outcome.report), energies(self.succeed(walk)), 1e-8)


if __name__ == "__main__":
    unittest.main()
