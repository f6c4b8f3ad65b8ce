"""Naive and HISQ quarks: against outside values, in forces and in chains."""

import json
import math
import unittest

from fermion_support import (
    CASES,
    CG,
    EVEN_ODD,
    EXACT_CG,
    HOT,
    OUTSIDE,
    PION,
    PUBLIC,
    FermionTest,
    chain_of,
    job_of,
    needs_public_files,
    operator_of,
)
from support import needs_mpi

KINDS = {"naive": "naive_staggered", "hisq_light": "hisq", "hisq_charm": "hisq"}
HISQ = {"type": "hisq", "gauge": "U", "mass": 0.1}
GLUE = {"type": "gauge_action", "beta": 5.0, "c1": "symanzik"}


def rooted(operator, power, solver=EXACT_CG, **keys):
    return {
        "type": "determinant_power",
        "operator": operator,
        "power": power,
        "interval": [0.01, 40],
        "solver": solver,
    } | keys


class Values(FermionTest):
    def test_correlators_propagators_and_the_ward_identity(self):
        for name, kind in KINDS.items():
            with self.subTest(name):
                case, operator = CASES[name], operator_of(kind, CASES[name])
                correlator = self.chain(job_of(PION, M=operator))["correlator"]
                self.assert_close(correlator, case["correlator"], 1e-9)
                self.assert_close([2 * case["mass"] * sum(correlator)], [self.check_propagator(operator, case)], 1e-9)

    def test_actions_and_their_derivatives(self):
        for name, kind in KINDS.items():
            with self.subTest(name):
                self.check_action(
                    {"type": "determinant", "operator": operator_of(kind, CASES[name]), "solver": EXACT_CG}, CASES[name]
                )

    @needs_public_files
    def test_the_correlator_that_milc_publishes(self):
        job = job_of(PION, U={"type": "gauge_file", "path": str(PUBLIC / "milc_l8888")}, M=HISQ | {"mass": 0.01})
        self.assert_close(self.chain(job)["correlator"], OUTSIDE["milc"]["correlator"], 1e-6)


class Solvers(FermionTest):
    def test_many_masses_share_their_iterations_and_keep_their_correlators(self):
        masses = [0.3, 0.02, 0.05, 2]
        for site in [0, 0, 0, 0], [1, 2, 0, 6]:
            together = self.chain(
                job_of({"type": "multi_mass", "operator": HISQ, "masses": masses, "solver": CG, "site": site})
            )
            alone = [self.chain(job_of(PION | {"site": site}, M=HISQ | {"mass": mass})) for mass in masses]
            for got, wanted in zip(together["correlators"], alone, strict=True):
                self.assert_close(got, wanted["correlator"], 1e-7)
            later = sum(solve["iterations"] for check in together["checks"] for solve in check["solves"])
            self.assertLess(
                together["shared_iterations"] + later, 0.7 * sum(s["iterations"] for t in alone for s in t["solves"])
            )

    def test_deflation_saves_iterations(self):
        deflated = {"type": "deflated", "eigensolver": {"type": "lanczos", "count": 24}, "solver": CG}
        plain, fast = (
            self.chain(
                job_of(
                    PION | {"solver": EVEN_ODD | {"solver": inner}}, M=operator_of("naive_staggered", CASES["naive"])
                )
            )
            for inner in (CG, deflated)
        )
        self.assert_close(fast["correlator"], plain["correlator"], 1e-9)
        self.assertLess(fast["solves"][0]["iterations"], 0.8 * plain["solves"][0]["iterations"])

    def test_masses_on_the_same_links_take_no_more_memory(self):
        def peak(*operators):
            terms = [{"type": "determinant", "operator": operator, "solver": CG} for operator in operators]
            return self.succeed(job_of(chain_of(terms, 1, 1, length=0.01)))["memory"]["peak_bytes"]

        alone = peak(HISQ)
        self.assertLess(peak(HISQ, HISQ | {"mass": 0.5}), 1.01 * alone)
        self.assertGreater(peak(HISQ, HISQ | {"epsilon": -0.1}), 1.1 * alone)

    def test_the_benchmarks_verify_what_they_time(self):
        self.assertLess(self.bench("hisq")["relative_error"], 1e-6)
        self.assertLess(self.bench("hisq-cg")["true_residual"], 1e-8)


class Forces(FermionTest):
    def test_forces_agree_with_finite_differences(self):
        charm = HISQ | {"mass": 0.6, "epsilon": -0.2, "boundary": [0.3, 0, 1, -0.5]}
        on_stout = {"type": "naive_staggered", "gauge": {"type": "stout", "gauge": "U", "rho": 0.1}, "mass": 0.1}
        for term in (
            {"type": "determinant", "operator": charm, "solver": EXACT_CG},
            {"type": "determinant", "operator": on_stout, "solver": EXACT_CG},
            rooted(charm, 0.25),
            rooted(HISQ, -0.75, {"type": "gcr", "tolerance": 1e-13}),
            rooted(HISQ, 0.5, operator_denominator=HISQ | {"mass": 0.4}),
        ):
            with self.subTest(term):
                self.check_force(term)

    def test_a_power_has_its_value_on_free_links_where_the_source_is_an_eigenvector(self):
        """With two periodic sites in each direction, D is zero."""
        free = HISQ | {"mass": 0.2, "boundary": [0, 0, 0, 0]}

        def action(term):
            task = {"type": "force", "gauge": "U", "term": term, "pseudofermion": "test"}
            return self.succeed(job_of(task, U={"type": "gauge_start", "lattice": [2, 2, 2, 2]}))

        square = 0.16 * action({"type": "determinant", "operator": free, "solver": EXACT_CG})["tasks"][0]["action"]
        for power in 0.01, 0.25, 0.5, -0.5, 0.99:
            for interval, error in ([0.15, 0.17], 1e-14), ([1e-9, 100], 1e-13), ([0.16, 1e4], 1e-6):
                report = action(rooted(free, power, interval=interval, error=error))
                self.assert_close([report["tasks"][0]["action"]], [square * 0.16**-power], 2 * error + 1e-11)
                found = report["nodes"]["/tasks/0/term"]["action"]
                self.assertLessEqual(found["relative_error"], error)
                best = math.log(4 / error) * math.log(16 * interval[1] / interval[0]) / (2 * math.pi**2)
                self.assertLessEqual(found["degree"], best + 1)

    def test_a_chain_of_2_plus_1_plus_1_flavours_is_exact(self):
        strange = HISQ | {"mass": 0.3}
        terms = [
            GLUE,
            rooted(HISQ, 0.5, CG, operator_denominator=strange, force_error=1e-4, force_tolerance=1e-5),
            rooted(strange, 0.75, CG, force_error=1e-4, force_tolerance=1e-5),
            rooted(HISQ | {"mass": 0.6, "epsilon": -0.2}, 0.25, CG, force_error=1e-4, force_tolerance=1e-5),
        ]
        self.check_chain(terms, 4)

    def test_the_history_records_another_interval(self):
        for trajectories, interval in (1, [0.01, 40]), (2, [0.02, 50]):
            task = chain_of([GLUE, "quark"], trajectories, steps=1, checkpoint="chain.ildg", spectrum_every=0)
            self.succeed(job_of(task, U=HOT, quark=rooted(HISQ, 0.25, CG, interval=interval, error=1e-8)))
        lines = map(json.loads, self.files()["chain.ildg.jsonl"].splitlines())
        self.assertEqual(
            [line["integrator"]["levels"][0]["terms"]["quark"] for line in lines],
            [{"interval": [0.01, 40], "error": 1e-8}, {"interval": [0.02, 50], "error": 1e-8}],
        )

    def test_a_chain_of_four_naive_tastes_is_exact(self):
        self.check_chain(
            [
                GLUE,
                {
                    "type": "determinant",
                    "operator": {"type": "naive_staggered", "gauge": "U", "mass": 0.1},
                    "solver": CG,
                },
            ],
            8,
        )

    @needs_mpi
    def test_two_ranks_find_the_same_force(self):
        job = job_of({"type": "force", "gauge": "U", "term": rooted(HISQ, 0.25)}, U=HOT | {"lattice": [2, 2, 2, 8]})
        one, two = self.chain(job), self.chain(job, "--grid", "1,1,1,2", ranks=2)
        self.assert_close([two["action"], two["force_rms"]], [one["action"], one["force_rms"]], 1e-11)

    def test_they_pass_verify(self):
        term = {"type": "determinant", "operator": "M", "solver": CG}
        self.verifies(
            job_of(
                U=HOT | {"lattice": [4, 4, 4, 4]},
                M=HISQ,
                N={"type": "naive_staggered", "gauge": "U", "mass": 0.1},
                term=term,
            )
        )


class Refusals(FermionTest):
    def test_check_refuses_what_makes_no_sense(self):
        def force(term):
            return job_of({"type": "force", "gauge": "U", "term": term})

        quark = {"type": "quark_propagator", "operator": "M", "solver": CG, "source": {"type": "point_source"}}
        ratio = {
            "type": "determinant_ratio",
            "operator": HISQ,
            "operator_denominator": HISQ | {"mass": 1},
            "solver": CG,
        }
        clover = {"type": "twisted_clover", "gauge": "U", "kappa": 0.1}
        many = {"type": "multi_mass", "operator": HISQ, "masses": [0.1], "solver": CG}
        for job, phrase in (
            (job_of(PION, M=HISQ | {"mass": 0}), "/nodes/M/mass"),
            (job_of(PION, M=HISQ | {"gauge": {"type": "open_boundary", "gauge": "U"}}), "hisq takes only periodic"),
            (job_of(PION | {"site": [0, 4, 0, 0]}, M=HISQ), "y = 4 is outside"),
            (job_of(M=HISQ, mg={"type": "multigrid", "operator": "M"}), "/nodes/mg"),
            (
                job_of({"type": "mesons", "quarks": ["q", "q"], "gammas": "all"}, M=HISQ, q=quark),
                "this quark has 3 components",
            ),
            (job_of({"type": "pcac", "operator": HISQ, "solver": CG}), "pcac needs"),
            (job_of(many | {"operator": clover}), "staggered quarks"),
            (job_of(many | {"solver": EVEN_ODD}), "takes no shifts"),
            (force(ratio), "determinant_power"),
            (force({"type": "determinant", "operator": HISQ, "rho": 0.1, "solver": CG}), "no Hasenbusch shift"),
            (force(rooted(HISQ, 1.5)), "between -1 and 1"),
            (force(rooted(HISQ, 0.5, operator_denominator=clover)), "the same links and flavours"),
            (force(rooted(HISQ, 0.5, operator_denominator=HISQ | {"type": "naive_staggered"})), "its `type` is"),
        ):
            with self.subTest(phrase):
                self.refuses(job, phrase)

    def test_a_grid_that_is_too_fine_gets_those_that_fit(self):
        job = job_of(U=HOT | {"lattice": [4, 4, 8, 8]}, M=HISQ)
        self.refuses(job, "use --grid 1,1,2,2", words=("--grid", "1,1,1,4"))

    def test_check_refuses_a_local_extent_below_the_reach_of_the_long_links(self):
        self.refuses(
            job_of(U=HOT, M=HISQ),
            "/nodes/M: this node reads 3 sites away",
            "local y extent is only 2",
            words=("--force-halos", "yt"),
        )


if __name__ == "__main__":
    unittest.main()
