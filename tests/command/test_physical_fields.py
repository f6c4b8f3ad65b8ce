"""Tasks see the physical sources and solutions of an operator that has other fields of its own."""

import unittest

from lattice_files import payloads, unpack
from support import TEST_PLUGINS, CommandTest

GAUGE = {"type": "gauge_start", "lattice": [2, 2, 2, 6], "start": "hot", "seed": 1}
CLOVER = {"type": "twisted_clover", "gauge": "U", "kappa": 0.1, "mu": 0.2, "csw": 1, "boundary": [0.3, 0, 0, 1]}
WALLS = {"type": "toy_walls", "dirac": CLOVER}


class PhysicalFields(CommandTest):
    def run_with(self, operator, task):
        task = task | {"operator": operator, "solver": {"type": "cg"}}
        return self.run_job({"version": 1, "nodes": {"U": GAUGE}, "tasks": [task]}, *TEST_PLUGINS)

    def result(self, operator, task):
        outcome = self.run_with(operator, task)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.report["tasks"][0]

    def test_correlators_are_those_of_the_physical_propagator(self):
        for task, key in ({"type": "pion_correlator"}, "correlator"), ({"type": "pcac"}, "pp"):
            walls, plain = self.result(WALLS, task), self.result(CLOVER, task)
            self.assert_close(walls[key], plain[key], 1e-7)
            self.assertEqual(len(walls["solves"]), len(plain["solves"]))

    def test_a_file_holds_the_physical_solution_with_the_parameters_that_the_operator_states(self):
        task = {"type": "propagator", "source": {"type": "z2_source"}, "convention": "tmlqcd"}
        solutions = []
        for operator, path in (WALLS, "walls.lime"), (CLOVER, "plain.lime"):
            self.result(operator, task | {"path": path})
            solutions.append(unpack(*payloads(self.folder / path, "scidac-binary-data")))
        self.assertLess(max(abs(a - b) for a, b in zip(*solutions, strict=True)), 1e-8)

    def test_an_operator_that_is_only_built_on_a_dirac_operator_has_no_convention(self):
        task = {"type": "propagator", "source": {"type": "z2_source"}, "convention": "tmlqcd", "path": "out"}
        self.assert_refused(self.run_with({"type": "normal", "operator": CLOVER}, task), "needs an operator of one")


if __name__ == "__main__":
    unittest.main()
