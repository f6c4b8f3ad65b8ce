"""Moebius and Shamir quarks: against outside values, in forces and in chains."""

import unittest

from fermion_support import (
    CASES,
    CG,
    EVEN_ODD,
    EXACT_CG,
    EXTENTS,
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
from lattice_files import Gauge, fermion_file, payloads, shifted, sites, unpack
from support import BACKEND

WALL = {
    "type": "moebius",
    "gauge": "U",
    "ls": 4,
    "m5": 1.4,
    "b5": [1.5, 1.2, 1.1, 1.4],
    "c5": [0.5, 0.2, 0.1, 0.4],
    "mass": 0.1,
}
GLUE = {"type": "gauge_action", "beta": 2.13, "c1": "iwasaki"}


def ratio(operator, heavier, solver=EXACT_CG, **keys):
    return {
        "type": "determinant_ratio",
        "operator": operator,
        "operator_denominator": operator | {"mass": heavier},
        "solver": solver,
    } | keys


def one_flavour(operator, solver=EXACT_CG, **keys):
    return ratio(operator, 1, solver, type="determinant_power", power=1, interval=[1e-3, 400], **keys)


def laplace_step(gauge, psi):
    """psi + 0.2 times its spatial Laplacian, for {site: three colours} on one slice."""
    result = {site: [-0.2 * z for z in colours] for site, colours in psi.items()}
    for site, total in result.items():
        for d in range(3):
            behind = shifted(site, d, -1, EXTENTS)
            u, v, ahead = gauge.links[site][d], gauge.links[behind][d], psi[shifted(site, d, 1, EXTENTS)]
            for i in range(3):
                total[i] += 0.2 * sum(
                    u[3 * i + j] * ahead[j] + v[3 * j + i].conjugate() * psi[behind][j] for j in range(3)
                )
    return result


class Values(FermionTest):
    def test_correlators_propagators_and_the_ward_identity(self):
        for name in "shamir", "moebius":
            with self.subTest(name):
                case, operator = CASES[name], operator_of("moebius", CASES[name])
                found = self.chain(job_of(PION, M=operator))
                self.assert_close(found["correlator"], case["correlator"], 1e-9)
                self.assert_close(found["midpoint"], case["midpoint"], 1e-8)
                self.assert_close(
                    found["m_res"], [a / b for a, b in zip(case["midpoint"], case["correlator"], strict=True)], 1e-8
                )
                ward = case["mass"] * sum(found["correlator"]) + sum(found["midpoint"])
                self.assert_close([ward], [self.check_propagator(operator, case)], 1e-9)

    def test_actions_and_their_derivatives(self):
        for name in "shamir", "moebius":
            self.check_action(ratio(operator_of("moebius", CASES[name]), 1), CASES[name])

    @needs_public_files
    def test_the_correlator_that_chroma_publishes_with_coefficients_for_each_slice(self):
        path = PUBLIC / "pyquda_weak_field.lime"
        gauge = Gauge.from_ildg(path, EXTENTS)
        smeared = []
        for colour in range(3):
            psi = {site: [complex(c == colour and not any(site)) for c in range(3)] for site in sites((4, 4, 4, 1))}
            for _ in range(5):
                psi = laplace_step(gauge, psi)
            smeared.append(psi)
        fields = [
            [z if s == spin else 0j for site in sites(EXTENTS) for s in range(4) for z in psi.get(site, [0j] * 3)]
            for spin in range(4)
            for psi in smeared
        ]
        (self.folder / "source").write_bytes(fermion_file(fields, EXTENTS))
        case = OUTSIDE["chroma"]
        columns = self.solutions(
            {"type": "file_source", "path": "source"},
            U={"type": "gauge_file", "path": str(path)},
            M=operator_of("moebius", case),
        )
        size = 12 * 4**3
        correlator = [
            sum(abs(z) ** 2 for column in columns for z in column[t * size : (t + 1) * size]) for t in range(8)
        ]
        self.assert_close(correlator, case["correlator"], 1e-6)


class Solvers(FermionTest):
    def test_mesons_have_the_pion_of_the_physical_quark(self):
        quark = {"type": "quark_propagator", "operator": "M", "solver": EVEN_ODD, "source": {"type": "point_source"}}
        mesons = {"type": "mesons", "quarks": ["q", "q"], "gammas": [["g5", "g5"]]}
        pion, found = self.succeed(job_of(PION, mesons, U=HOT, M=WALL, q=quark))["tasks"]
        self.assert_close([abs(complex(*value)) for value in found["correlators"][0][0]], pion["correlator"], 1e-8)

    def test_a_propagator_for_chroma_keeps_its_normalisation(self):
        task = PION | {"type": "propagator", "source": {"type": "point_source"}, "path": "S", "convention": "chroma"}
        pion = self.succeed(job_of(PION, task, U=HOT, M=WALL))["tasks"][0]
        square = sum(abs(z) ** 2 for z in unpack(*payloads(self.folder / "S", "scidac-binary-data")))
        self.assert_close([square], [sum(pion["correlator"])], 1e-9)

    def test_deflation_saves_iterations(self):
        deflated = {"type": "deflated", "eigensolver": {"type": "lanczos", "count": 48}, "solver": CG}
        plain, fast = (
            self.chain(job_of(PION | {"solver": EVEN_ODD | {"solver": inner}}, U=HOT, M=WALL))
            for inner in (CG, deflated)
        )
        self.assert_close(fast["correlator"], plain["correlator"], 1e-9)
        self.assertLess(fast["solves"][0]["iterations"], 0.8 * plain["solves"][0]["iterations"])

    def test_the_benchmarks_verify_what_they_time(self):
        self.assertLess(self.bench("moebius")["relative_error"], 1e-6)
        self.assertLess(self.bench("moebius-cg")["true_residual"], 1e-8)


class Forces(FermionTest):
    def test_forces_agree_with_finite_differences(self):
        clover = {"type": "twisted_clover", "gauge": "U", "kappa": 0.11, "mu": 0.1, "csw": 1.2}
        wilson = {
            "type": "determinant_power",
            "operator": clover,
            "power": 1,
            "interval": [0.01, 6],
            "solver": EXACT_CG,
        }
        for term in (
            ratio(WALL | {"boundary": [0.3, 0, 1, -0.5]}, 0.4),
            ratio(WALL | {"b5": 1, "c5": 0}, 1),
            one_flavour(WALL),
            wilson,
            wilson | {"operator_denominator": clover | {"kappa": 0.08}},
        ):
            with self.subTest(term):
                self.check_force(term)

    def test_a_chain_of_2_plus_1_flavours_is_exact(self):
        rough = {"solver": CG, "force_tolerance": 1e-4, "action_tolerance": 1e-7}
        middle = WALL | {"mass": 0.5}
        terms = [
            GLUE,
            ratio(WALL, 0.5, **rough) | {"operator_denominator": "middle"},
            ratio(middle, 1, **rough) | {"operator": "middle"},
            one_flavour(WALL | {"mass": 0.3}, error=1e-7, force_error=1e-3, **rough),
        ]
        self.check_chain(terms, 3, 60, middle=middle)

    def test_a_chain_that_resumes_with_another_b5_is_refused_for_that_alone(self):
        def chain(b5, trajectories):
            terms = [GLUE, ratio(WALL | {"b5": b5}, 1, CG)]
            return job_of(chain_of(terms, trajectories, steps=1, checkpoint="chain.ildg"), U=HOT)

        self.succeed(chain(1.5, 1))
        outcome = self.run_job(chain(1.4, 2))
        self.assertEqual(outcome.status, 2)
        self.assertIn("`b5` of moebius was 1.5, and is now 1.4", outcome.err)
        self.assertNotIn("`mass`", outcome.err)
        self.assertNotIn("was 1.4", outcome.err)

    def test_ratios_that_do_not_end_at_the_regulator_get_a_warning(self):
        def warns(*terms):
            outcome = self.trefoil("check", self.write_job(job_of(chain_of(terms, 1), U=HOT)), "--backend", BACKEND)
            self.assertEqual(outcome.status, 0, outcome.err)
            return "no Pauli-Villars operator" in outcome.err

        middle = WALL | {"mass": 0.5}
        self.assertFalse(warns(ratio(WALL, 0.5), ratio(middle, 1), one_flavour(middle)))
        self.assertTrue(warns(ratio(WALL, 0.5), one_flavour(middle)))
        self.assertTrue(warns(one_flavour(WALL) | {"operator_denominator": middle}))
        self.assertTrue(warns(ratio(WALL | {"mass": 1}, 0.1)))

    def test_they_pass_verify(self):
        self.verifies(job_of(U=HOT, M=WALL, term=ratio(WALL, 1, CG)))


class Refusals(FermionTest):
    def test_check_refuses_what_makes_no_sense(self):
        def force(term):
            return job_of({"type": "force", "gauge": "U", "term": term})

        unregulated = {key: value for key, value in one_flavour(WALL).items() if key != "operator_denominator"}
        for job, phrase in (
            (job_of(M=WALL | {"ls": 6}), "it has 4 numbers, and `ls` is 6"),
            (job_of(M=WALL | {"ls": 5}), "/nodes/M/ls"),
            (job_of(M=WALL | {"m5": -1.8}), "/nodes/M/m5"),
            (job_of(M=WALL | {"b5": 0, "c5": 0, "mass": -1}), "singular"),
            (job_of(M=WALL, mg={"type": "multigrid", "operator": "M"}), "/nodes/mg"),
            (force({"type": "determinant", "operator": WALL, "solver": CG}), "Pauli-Villars"),
            (force(unregulated), "Pauli-Villars"),
            (
                force({"type": "determinant_ratio", "operator": WALL, "rho_denominator": 0, "solver": CG}),
                "Pauli-Villars",
            ),
            (force(one_flavour(WALL) | {"operator_denominator": WALL | {"mass": 1, "c5": 0}}), "its `c5` is 0"),
            (force(ratio(WALL, 1, rho=0.1)), "no Hasenbusch shift"),
            (
                force(ratio(WALL, 1) | {"operator_denominator": operator_of("moebius", CASES["shamir"])}),
                "the same links and flavours",
            ),
        ):
            with self.subTest(phrase):
                self.refuses(job, phrase)


if __name__ == "__main__":
    unittest.main()
