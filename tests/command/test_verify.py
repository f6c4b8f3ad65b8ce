"""trefoil verify passes what is sound, and names each planted fault."""

import re
import unittest

from support import BACKEND, COMMAND, MPIRUN, CommandTest, needs_mpi

PLUGINS = ("--plugin-path", COMMAND.parents[1] / "lib" / "test_plugins")
CLOVER = {"type": "twisted_clover", "gauge": "U", "kappa": 0.13, "mu": 0.1, "csw": 1.2, "boundary": [0.3, 0, 0, 1]}
GLUE = {"type": "gauge_action", "beta": 5.0, "c1": "iwasaki"}


class Verify(CommandTest):
    def verify(self, nodes, **options):
        gauge = {"type": "gauge_start", "lattice": [4, 2, 2, 4], "start": "hot", "seed": 1}
        job = self.write_job({"version": 1, "nodes": {"U": gauge, **nodes}, "tasks": []})
        return self.trefoil("verify", job, "--backend", BACKEND, *PLUGINS, **options)

    def assert_fails(self, node, claim, alone=True, **others):
        outcome = self.verify({"X": node} | others)
        failed = re.findall(r"^  (.*?) +\S+, limit .*FAILED", outcome.out, re.MULTILINE)
        self.assertEqual(outcome.status, 1, outcome.err)
        self.assertIn(f"/nodes/X: {claim}", outcome.err)
        if alone:
            self.assertEqual(failed, [claim])

    def test_the_built_in_operators_and_terms_pass(self):
        doublet = {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.13, "mubar": 0.2, "epsbar": 0.1, "csw": 1}
        nodes = {"M": CLOVER, "D": doublet, "glue": GLUE}
        nodes["N"] = {"type": "normal", "operator": {"type": "schur", "operator": "M", "rho": 0.1}}
        nodes["det"] = {"type": "determinant", "operator": "M", "solver": {"type": "cg", "tolerance": 1e-12}}
        outcome = self.verify(nodes)
        self.assertEqual(outcome.status, 0, outcome.out + outcome.err)
        for claim in ("backend reference", "halos", "positivity", "finite differences", "precision half"):
            self.assertIn(claim, outcome.out)

    @needs_mpi
    def test_it_runs_on_a_grid(self):
        outcome = self.verify({"M": CLOVER, "glue": GLUE}, ranks=2)
        self.assertEqual(outcome.status, 0, outcome.out + outcome.err)

    def test_each_fault_of_an_operator_is_named(self):
        for fault, claim, alone in (
            ("nonlinear", "linearity", False),
            ("adjoint", "adjoint", False),
            ("batch", "batches", True),
            ("block", "even-odd: blocks", False),
            ("inverse", "even-odd: inverse", False),
            ("hop", "stencil: apply less the hops is local", True),
            ("direction", "stencil: directions", True),
            ("chirality", "stencil: gamma_5-hermiticity", True),
            ("origin", "stencil: the origin follows the links", True),
            ("precision", "precision half", True),
            ("backend", "backend reference", True),
            ("halo", "halos", True),
        ):
            with self.subTest(fault):
                self.assert_fails({"type": "broken_operator", "operator": CLOVER, "fault": fault}, claim, alone)
        self.assert_fails({"type": "link_weight", "gauge": "U"}, "gauge covariance")

    def test_each_fault_of_a_force_term_is_named(self):
        for fault, claim in (
            ("force", "finite differences"),
            ("overwrite", "the force is added with its weight"),
            ("refresh", "refresh returns the action"),
            ("backend", "backend reference"),
            ("halo", "halos"),
        ):
            with self.subTest(fault):
                self.assert_fails({"type": "broken_term", "term": GLUE, "fault": fault}, claim)

    def test_derived_fields_sources_and_solvers_pass(self):
        nodes = {
            "V": {"type": "stout", "gauge": {"type": "toy_gauge", "gauge": "U"}, "rho": 0.12, "steps": 2},
            "M": CLOVER | {"gauge": "V"},
            "glue": GLUE | {"gauge": "V"},
            "noise": {"type": "z2_source", "count": 2, "seed_from": "V"},
            "point": {"type": "point_source", "site": [3, 1, 0, 3]},
            "cg": {"type": "even_odd", "solver": {"type": "cg", "precision": "half"}},
            "smoother": {"type": "mr", "max_iterations": 2},
        }
        for ranks in (1, 2) if MPIRUN else (1,):
            outcome = self.verify(nodes, ranks=ranks)
            self.assertEqual(outcome.status, 0, outcome.out + outcome.err)
            for name in nodes:
                self.assertIn(f"/nodes/{name} on backend", outcome.out)

    def test_noise_that_is_seeded_from_the_links_is_compared_between_backends(self):
        outcome = self.verify({"noise": {"type": "z2_source", "seed_from": "U"}})
        self.assertEqual(outcome.status, 0, outcome.out + outcome.err)
        self.assertIn("backend reference", outcome.out)

    def test_each_fault_of_a_derived_field_is_named(self):
        for fault, claim, alone in (
            ("force", "finite differences", True),
            ("overwrite", "the force is added", True),
            ("scale", "the links are in SU(3)", True),
            ("stale", "gauge covariance", False),
        ):
            with self.subTest(fault):
                self.assert_fails({"type": "toy_gauge", "gauge": "U", "fault": fault}, claim, alone)

    def test_each_fault_of_a_solver_is_named(self):
        for fault, claim in (
            ("residual", "the true residual is reported"),
            ("tolerance", "converged meets the tolerance"),
            ("guess", "x is not read without a guess"),
            ("source", "the source is unchanged"),
            ("idle", "it reduces the residual"),
        ):
            with self.subTest(fault):
                self.assert_fails({"type": "toy_solver", "solver": {"type": "cg"}, "fault": fault}, claim, M=CLOVER)

    def test_each_fault_of_a_source_is_named(self):
        for fault, claim in (
            ("gap", "each site is set once"),
            ("zero", "it is finite and not zero"),
            ("random", "it is the same each time"),
        ):
            with self.subTest(fault):
                self.assert_fails({"type": "toy_source", "fault": fault}, claim)

    @needs_mpi
    def test_a_source_that_depends_on_the_grid_is_named(self):
        outcome = self.verify({"X": {"type": "toy_source", "fault": "local"}}, ranks=2)
        self.assertIn("verification failed for /nodes/X: one process\n", outcome.err)

    def test_a_constructor_that_throws_is_reported_with_its_node(self):
        outcome = self.verify({"X": {"type": "broken_operator", "operator": CLOVER, "fault": "constructor"}})
        self.assertEqual((outcome.status, outcome.err), (1, "trefoil: /nodes/X: a planted exception\n"))

    def test_a_job_with_nothing_to_verify_is_refused(self):
        self.assert_refused(self.verify({}), "no operator and no force term")


if __name__ == "__main__":
    unittest.main()
