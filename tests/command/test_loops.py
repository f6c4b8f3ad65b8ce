"""Quark loops, against the dense inverse."""

import math
import unittest

import wick
from hadron_support import MOMENTA, MU, HadronTest, at_time, hadron_job, save
from lattice_files import fermion_file, sites

SMALL = (4, 2, 2, 2)
SIZE = 12 * math.prod(SMALL)
GAMMAS = ["1", "g5", "gx", "gtg5", "gygz"]
NODES = {"U": {"type": "gauge_start", "lattice": SMALL, "start": "hot"}, "eta": {"type": "point_source"}}
BASIS = {"type": "file_source", "path": "basis"}
LOW_MODES = {"type": "lanczos", "count": 6, "tolerance": 1e-13}


def loops(source=BASIS, **keys):
    common = {"operator": "M up", "solver": "solver", "gammas": GAMMAS, "momenta": MOMENTA}
    return {"type": "loops", "source": source} | common | keys


class Loops(HadronTest):
    def write_basis(self):
        """All unit vectors, scaled so that the mean of eta eta^dagger is 1. As noise, they have no error."""
        fields = ([0j] * n + [complex(SIZE**0.5)] + [0j] * (SIZE - n - 1) for n in range(SIZE))
        (self.folder / "basis").write_bytes(fermion_file(fields, SMALL))

    def diagonal(self, name):
        """S(x, x), from the solutions for that basis."""
        inverse = self.saved(name, SMALL)
        blocks = {x: [row[12 * n : 12 * n + 12] for row in inverse[x]] for n, x in enumerate(sites(SMALL))}
        return {x: [[z / SIZE**0.5 for z in row] for row in block] for x, block in blocks.items()}

    def assert_traces(self, got, *parts):
        """The parts are pairs of a sign and an S(x, x)."""
        for name, correlator in zip(GAMMAS, got, strict=True):
            entries = [(3 * j + c, 3 * i + c, g) for i, j, g in wick.entries(wick.gamma(name)) for c in range(3)]

            def density(x, entries=entries):
                return sum(sign * g * s[x][m][n] for sign, s in parts for m, n, g in entries)

            for t in range(SMALL[3]):
                wanted = wick.project(density, SMALL, (0, 0, 0, 0), MOMENTA, t)
                self.assertLess(max(abs(a - b) for a, b in zip(at_time(correlator, t), wanted, strict=True)), 1e-9)

    def test_they_are_those_of_the_dense_inverse_with_and_without_deflation(self):
        self.write_basis()
        plain, deflated, *_ = self.results(
            loops(one_end=True),
            loops(one_end=True, deflation=LOW_MODES, basis="physical"),
            save("up", BASIS),
            save("down", BASIS),
            **NODES,
        )
        twisted = [self.diagonal(name) for name in ("up", "down")]
        rotated = [wick.physical(s, MU[name]) for s, name in zip(twisted, ("up", "down"), strict=True)]
        for task, (up, down) in (plain, twisted), (deflated, rotated):
            self.assert_traces(task["loops"], (1, up))
            self.assert_traces(task["sum"], (1, up), (1, down))
            self.assert_traces(task["difference"], (1, up), (-1, down))

    def test_they_are_gauge_invariant(self):
        self.write_basis()
        self.assert_gauge_invariant(hadron_job(loops(one_end=True), **NODES), SMALL)

    def test_deflation_changes_the_estimate_from_one_sample(self):
        noise = {"type": "z2_source"}
        plain, deflated = self.results(loops(noise), loops(noise, deflation=LOW_MODES), **NODES)
        self.assertGreater(abs(at_time(plain["loops"][1], 0)[0] - at_time(deflated["loops"][1], 0)[0]), 0.01)

    def test_every_dilution_has_the_right_weight(self):
        """With a tiny kappa, S is 1."""
        unit = {"M up": {"type": "twisted_clover", "gauge": "U", "kappa": 1e-18}}
        for dilution in [], ["time"], ["spin"], ["colour", "time", "spin"]:
            noise = {"type": "z2_source", "count": 3, "dilution": dilution}
            (task,) = self.results(loops(noise, gammas=["1"], momenta=0), **NODES, **unit)
            self.assert_alike(task["loops"], [complex(12 * 16)] * 2, 1e-13)

    def test_faults_are_found_before_any_work(self):
        noise = {"type": "z2_source"}
        wilson = {"type": "twisted_clover", "gauge": "U", "kappa": 0.1}
        for task, *phrases in [
            (loops("eta"), "/source", "noise on all sites"),
            (loops(noise | {"time": 0}), "without `time`"),
            (loops(noise | {"smearing": "W"}), "`smearing`"),
            (loops(noise, operator=wilson, one_end=True), "/one_end", "twisted mass"),
            (loops(noise, deflation={"type": "arnoldi", "count": 2}), "/deflation", "lanczos"),
        ]:
            with self.subTest(phrases[-1]):
                self.assert_job_refused(hadron_job(task), *phrases)


if __name__ == "__main__":
    unittest.main()
