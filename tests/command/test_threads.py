"""The number of threads changes no bit of a report or a file."""

import json
import unittest

from support import SAMPLES, CommandTest, needs_mpi, untimed


def job_with_every_kernel(lattice):
    job = json.loads((SAMPLES / "job.json").read_text())
    job["nodes"]["U"]["lattice"] = lattice
    job["nodes"]["mg"]["levels"][0]["block"] = [2, 2, 2, 2]
    job["nodes"]["modes"]["tolerance"] = 1e-2
    job["nodes"] |= {
        "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.08, "mubar": 0.4, "epsbar": 0.2, "csw": 1},
        "R": {"type": "zolotarev", "operator": "D", "interval": [0.005, 6], "degree": 2},
        "half": {"type": "even_odd", "tolerance": 1e-6, "solver": {"type": "bicgstab", "precision": "half"}},
    }
    chain = job["tasks"][0]
    del chain["checkpoint"], chain["history"]  # They hold times.
    chain |= {"trajectories": 1, "always_accept_first": 1}
    chain["levels"][0] |= {"integrator": "leapfrog", "steps": 1}
    chain["levels"][0]["terms"] = [
        {"type": "gauge_action", "beta": 2, "c1": "iwasaki"},
        {"type": "determinant", "operator": "M", "solver": {"type": "cg", "tolerance": 1e-5}},
        {"type": "rational", "approximation": "R", "solver": {"type": "cg", "tolerance": 1e-5}},
    ]
    job["tasks"] += [
        {"type": "heatbath", "gauge": "U", "beta": 6, "sweeps": 1, "overrelaxation": 1},
        {"type": "pcac", "operator": "M", "solver": "half", "sources": 2},
    ]
    return job


class Threads(CommandTest):
    def bits(self, threads, lattice=(8, 8, 4, 8), words=(), **options):
        environment = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
        report = self.succeed(job_with_every_kernel(lattice), *words, backend="cpu", env=environment, **options)
        self.assertIn(f" {threads} thread", report["device"])
        files = {path.name: path.read_bytes() for path in self.folder.iterdir() if path.name != "report.json"}
        return files | untimed({key: report[key] for key in ("tasks", "nodes")})

    def assert_same_bits(self, counts, **options):
        first, *others = (self.bits(threads, **options) for threads in counts)
        for other in others:
            self.assertEqual([key for key in first if other[key] != first[key]], [])

    def test_on_one_rank(self):
        self.assert_same_bits((1, 2, 3, 7))

    def test_with_halos_and_fewer_sites_than_threads_can_share(self):
        self.assert_same_bits((1, 2), lattice=(2, 2, 2, 4), words=("--force-halos", "xyzt"))

    @needs_mpi
    def test_on_two_ranks(self):
        self.assert_same_bits((1, 3), ranks=2)


if __name__ == "__main__":
    unittest.main()
