"""A heavy quark's correlator is right on every time slice, or the run says where it is not."""

import math
import unittest

from support import CommandTest, needs_mpi

TAIL = 1.85227e-20  # C(24), from a solve with a heavy_quark_tolerance of 1e-8


def cg(**keys):
    return {"type": "even_odd", "solver": {"type": "cg"}} | keys


def heavy_job(*solvers, task="pion_correlator", **keys):
    nodes = {
        "U": {"type": "gauge_start", "lattice": [4, 4, 4, 48], "start": "cold", "seed": 1},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.11},
    }
    tasks = [{"type": task, "operator": "M", "solver": solver} | keys for solver in solvers]
    heatbath = {"type": "heatbath", "gauge": "U", "beta": 6.0, "sweeps": 4, "overrelaxation": 1}
    return {"version": 1, "nodes": nodes, "tasks": [heatbath, *tasks]}


def free_pcac(slices, kappa, **solver):
    nodes = {
        "U": {"type": "gauge_start", "lattice": [2, 2, 2, slices], "start": "cold"},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": kappa},
    }
    return {"version": 1, "nodes": nodes, "tasks": [{"type": "pcac", "operator": "M", "solver": cg(**solver)}]}


class Slices(CommandTest):
    def test_without_a_tolerance_every_slice_is_resolved(self):
        mixed = {"type": "bicgstab", "precision": "single"}
        outcome = self.run_job(heavy_job(cg(heavy_quark_tolerance=1e-8), cg(), mixed), "--quiet")
        self.assertEqual((outcome.status, outcome.err), (0, ""))
        _, wanted, *others = outcome.report["tasks"]
        self.assert_close([wanted["correlator"][24]], [TAIL], 1e-5)
        for task in others:
            self.assert_close(task["correlator"], wanted["correlator"], 1e-7)
            self.assertEqual(task["unresolved_slices"], [])

    @needs_mpi
    def test_on_ranks_that_split_the_time(self):
        task = self.succeed(heavy_job(cg()), "--grid", "1,1,1,3", ranks=3)["tasks"][1]
        self.assert_close([task["correlator"][24]], [TAIL], 1e-5)

    def test_a_stated_tolerance_is_kept_and_every_wrong_slice_is_named(self):
        outcome = self.run_job(heavy_job(cg(), cg(tolerance=1e-10)))
        _, right, rough = outcome.report["tasks"]
        pairs = enumerate(zip(rough["correlator"], right["correlator"], strict=True))
        wrong = {t for t, (got, wanted) in pairs if abs(got / wanted - 1) > 1e-5}
        named = rough["unresolved_slices"]
        self.assertIn(24, wrong)
        self.assertLessEqual(wrong, set(named))
        self.assertNotIn(2, named)
        self.assertIn(f"/tasks/2: the solutions do not resolve the time slices {named[0]} to {named[-1]}", outcome.err)

    def test_a_propagator_names_them_too(self):
        job = heavy_job(cg(tolerance=1e-10), task="propagator", source={"type": "z2_source", "time": 0}, path="out")
        self.assertIn(24, self.succeed(job)["tasks"][1]["unresolved_slices"])
        job["tasks"][1]["solver"] = cg()
        self.assertEqual(self.succeed(job)["tasks"][1]["unresolved_slices"], [])

    def test_the_pcac_mass_of_a_very_heavy_free_quark(self):
        task = self.succeed(free_pcac(96, 0.05))["tasks"][0]
        decay = 1 / (2 * 0.05) - 3  # of the lowest momentum, from one slice to the next
        self.assert_close([task["pp"][40] / task["pp"][41]], [decay**2], 1e-5)
        self.assertTrue(math.isfinite(task["mass"]))

    def test_a_correlator_that_is_zero_gives_no_mass(self):
        for job in free_pcac(96, 0.05, tolerance=1e-10), free_pcac(128, 0.0002):
            outcome = self.run_job(job)
            self.assertEqual(outcome.status, 3)
            self.assertIn("the correlator PP is zero", outcome.err)
            self.assertNotIn("mass", outcome.report["tasks"][0])


if __name__ == "__main__":
    unittest.main()
