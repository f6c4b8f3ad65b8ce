"""Whatever multigrid `check` passes, runs; and the default one solves what CG solves."""

import json
import math
import os
import random
import unittest

from support import BACKEND, CommandTest, needs_mpi

SEEDS = int(os.environ.get("TREFOIL_TEST_SEEDS", "40"))
PRECISIONS = "half", "single", "double"


def some(draw, **choices):
    """Each key with one of its values, or left out."""
    return {key: draw.choice(values) for key, values in choices.items() if draw.random() < 0.5}


def short_solver(draw, *types):
    return {"type": draw.choice(types), "max_iterations": draw.randint(1, 5)} | some(draw, precision=PRECISIONS)


def random_levels(draw, extents):
    levels = []
    for _ in range(draw.randint(1, 3)):
        least = 1 if levels else 2
        block = [draw.choice([n for n in (1, 2, 3, 4) if n >= least and extent % n == 0]) for extent in extents]
        extents = [extent // n for extent, n in zip(extents, block, strict=True)]
        most = levels[-1]["vectors"] * block[0] * block[1] * block[2] * block[3] if levels else 96
        optional = some(
            draw,
            storage=PRECISIONS[:2],
            mu_factor=(0.5, 1, 3),
            smoother=[short_solver(draw, "polynomial", "mr", "ca_gcr", "gcr")],
            pre_smoother=[short_solver(draw, "polynomial", "mr")],
            refresh_solver=[short_solver(draw, "cg", "ca_gcr")],
        )
        setup = short_solver(draw, "cg", "ca_gcr", "bicgstab")
        levels.append({"block": block, "vectors": draw.randint(4, min(most, 21)), "setup_solver": setup} | optional)
    solvers = some(draw, coarse_solver=[short_solver(draw, "gcr", "polynomial", "bicgstab")])
    unknowns = math.prod(extents) * 2 * levels[-1]["vectors"]
    levels[-1] |= solvers or ({"direct": True} if unknowns < 400 else {})
    return levels


def random_job(seed):
    """A solve, a trajectory that refreshes the vectors, and the same solve by CG before both."""
    draw = random.Random(seed)
    extents = draw.choice([[4, 4, 2, 4], [2, 6, 4, 4], [4, 2, 2, 8]])
    settings = some(draw, precision=PRECISIONS, storage=PRECISIONS[:2], cycle="KV", bootstraps=(1, 2), refresh_age=[1])
    nodes = {
        "U": {"type": "gauge_start", "lattice": extents, "start": "hot", "seed": seed},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.12, "mu": draw.choice([0, 0.02]), "csw": 0.5},
        "mg": {"type": "multigrid", "operator": "M", "levels": random_levels(draw, extents)} | settings,
    }
    nodes["mg"] |= {"self_check": True, "fallback": False}
    level = {"integrator": "leapfrog", "steps": 1, "terms": [{"type": "determinant", "operator": "M", "solver": "mg"}]}
    tasks = [{"type": "pcac", "operator": "M", "solver": solver} for solver in ({"type": "cg"}, "mg")]
    chain = {"type": "hmc", "gauge": "U", "trajectories": 1, "length": 0.05, "solver_refreshes": 1, "levels": [level]}
    return {"version": 1, "nodes": nodes, "tasks": [*tasks, chain]}


def against_cg(lattice, **operator):
    multigrid = {"type": "gcr", "precision": "single", "restart": 8, "preconditioner": "mg"}
    nodes = {
        "U": {"type": "gauge_start", "lattice": lattice},
        "M": {"type": "twisted_clover", "gauge": "U"} | operator,
        "mg": {"type": "multigrid", "operator": "M"},
    }
    solvers = ({"type": "even_odd", "solver": inner} for inner in ({"type": "cg", "precision": "single"}, multigrid))
    return {"version": 1, "nodes": nodes, "tasks": [{"type": "pcac", "operator": "M", "solver": s} for s in solvers]}


class Settings(CommandTest):
    def assert_solves(self, job, *words, **options):
        outcome = self.run_job(job, *words, **options)
        self.assertEqual(outcome.status, 0, outcome.err + json.dumps(job["nodes"]))
        by_cg, by_multigrid = (task for task in outcome.report["tasks"] if task["type"] == "pcac")
        self.assert_close(by_multigrid["pp"], by_cg["pp"], 1e-6)
        return outcome

    def test_random_settings_solve_and_refresh(self):
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                self.assertGreater(self.assert_solves(random_job(seed)).report["nodes"]["/nodes/mg"]["refreshes"], 0)

    @needs_mpi
    def test_random_settings_on_two_ranks_solve_unless_check_refuses_them(self):
        passed = 0
        for seed in range(8):
            job = random_job(seed)
            checked = self.trefoil("check", self.write_job(job), "--backend", BACKEND, "--grid", "1,1,1,2")
            if checked.status == 0:
                self.assert_solves(job, "--grid", "1,1,1,2", ranks=2)
                passed += 1
            else:
                self.assert_refused(checked, "does not divide the local t extent")
        self.assertGreater(passed, 0)

    def test_four_lattices_whose_vectors_fill_no_whole_batch(self):
        job = against_cg([4, 4, 4, 8], kappa=0.12, mu=0.01)
        job["nodes"]["U"]["start"] = "hot"
        levels = [{"block": [2, 2, 2, 2], "vectors": 8}, {"block": [2, 2, 1, 2], "vectors": 12}, {"vectors": 8}]
        job["nodes"]["mg"]["levels"] = levels
        self.assertEqual(self.assert_solves(job).err, "")

    def test_beyond_the_critical_kappa_cg_takes_over(self):
        cold = against_cg([8, 8, 8, 8], kappa=0.161236, mu=0.0055)
        rough = against_cg([4, 4, 8, 8], kappa=0.22, mu=0.001)
        rough["tasks"].insert(0, {"type": "heatbath", "gauge": "U", "beta": 5.7, "sweeps": 12, "overrelaxation": 1})
        for job in cold, rough, against_cg([4, 4, 4, 8], kappa=0.161236, mu=0.0055):
            outcome = self.assert_solves(job)
            self.assertEqual(outcome.err.count("falls back to CG"), 1)
            by_cg, cycles = outcome.report["tasks"][-2], outcome.report["nodes"]["/nodes/mg"]["iterations"]
            self.assertLess(20 * cycles, 10 * by_cg["solves"][0]["iterations"])  # A cycle is worth 20 iterations.


if __name__ == "__main__":
    unittest.main()
