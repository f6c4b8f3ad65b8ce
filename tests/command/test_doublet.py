"""The doublet against tmLQCD."""

import cmath
import json
import math
import os
import unittest
from pathlib import Path

from lattice_files import dot, payloads, unpack
from support import DATA, EXAMPLES, CommandTest

VALUES = json.loads((DATA / "tmlqcd_values.json").read_text())
PUBLIC = os.environ.get("TREFOIL_TEST_DATA", "")


def doublet_job(gauge_file):
    job = json.loads((EXAMPLES / "doublet.json").read_text())
    job["nodes"]["U"]["path"] = str(gauge_file.resolve())
    return job


class Doublet(CommandTest):
    def assert_correlator(self, gauge_file, wanted):
        task = self.succeed(doublet_job(gauge_file))["tasks"][0]
        self.assertEqual(len(task["solves"]), 24)
        self.assert_close(task["correlator"], wanted["doublet_correlator"], 1e-10)

    def test_the_correlator(self):
        self.assert_correlator(EXAMPLES / "hmc_4x4x4x8_f64.ildg", VALUES)

    @unittest.skipUnless(PUBLIC, "TREFOIL_TEST_DATA is not set")
    def test_the_correlator_on_a_public_field(self):
        name = "ddalphaamg_b6.0_4444.bin"
        self.assert_correlator(Path(PUBLIC, name), VALUES["public"][name])

    def test_the_propagator_file(self):
        """Its records are [source flavour][sink flavour] of 2 kappa exp(-i pi t / T) Q^T S Q, with Q = R tau_1 and
        R = (1 + i tau_2) / sqrt(2)."""
        job = doublet_job(EXAMPLES / "hmc_4x4x4x8_f64.ildg")
        job["tasks"] = [{"type": "propagator", "operator": "M", "solver": "solver", "path": "out"}]
        self.succeed(job)
        ours = [unpack(data) for data in payloads(self.folder / "out", "scidac-binary-data")[::12]]
        theirs = payloads(DATA / "prop_4x4x4x8_doublet_source0_f64.lime", "scidac-binary-data")
        self.assertEqual((len(ours), len(theirs)), (2, 4))
        q = [[1, 1], [1, -1]]  # times sqrt(2)

        def rotated(source, sink, site, component):
            terms = (
                q[f][sink] * ours[g][24 * site + 12 * f + component] * q[g][source] for f in (0, 1) for g in (0, 1)
            )
            return cmath.rect(0.13, -math.pi * (site // 64) / 8) * sum(terms)

        for record, data in enumerate(theirs):
            wanted = unpack(data)
            difference = [rotated(*divmod(record, 2), *divmod(n, 12)) - z for n, z in enumerate(wanted)]
            self.assertLessEqual(abs(dot(difference, difference) / dot(wanted, wanted)) ** 0.5, 1e-10)


if __name__ == "__main__":
    unittest.main()
