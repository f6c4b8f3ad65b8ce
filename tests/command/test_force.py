"""The tasks force and pcac, and the keys of force terms."""

import json
import math
import unittest

from support import BACKEND, DATA, CommandTest, example_job, needs_mpi

WANTED = json.loads((DATA / "tmlqcd_values.json").read_text())["force"]
CG = {"type": "cg", "tolerance": 1e-13}


def doublet_job(*terms, interval=(0.01, 6), degree=4, **task):
    nodes = {
        "U": {"type": "gauge_start", "lattice": [4, 2, 2, 4], "start": "hot"},
        "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.14, "mubar": 0.3, "epsbar": 0.2, "csw": 1},
        "R": {"type": "zolotarev", "operator": "D", "interval": interval, "degree": degree},
    }
    shared = {"type": "rational", "approximation": "R", "solver": CG}
    tasks = [{"type": "force", "gauge": "U", "term": shared | term} | task for term in terms]
    return {"version": 1, "nodes": nodes, "tasks": tasks}


class Force(CommandTest):
    def assert_is_tmlqcd(self, solver, *words, **options):
        job = example_job("force.json")
        job["nodes"]["det"]["solver"] = solver
        links = [{key: link[key] for key in ("site", "direction")} for link in WANTED["derivatives"]]
        job["tasks"][0] |= {"pseudofermion": "test", "links": links}
        task = self.succeed(job, *words, **options)["tasks"][0]
        self.assert_close([task["action"]], [WANTED["S_pf"] + WANTED["S_det"]], 1e-12)
        for row, link in zip(task["derivatives"], WANTED["derivatives"], strict=True):
            self.assertAlmostEqual(row[link["a"] - 1], link["S_pf"] + link["S_det"], delta=1e-9)
        self.assertAlmostEqual(task["check"]["error"], 0, delta=1e-7)
        return task

    def test_one_solve_or_two_give_the_force_of_tmlqcd(self):
        self.assert_is_tmlqcd(CG)
        self.assert_is_tmlqcd({"type": "chronological", "solver": CG | {"precision": "single"}})
        self.assert_is_tmlqcd({"type": "bicgstab", "tolerance": 1e-13})

    @needs_mpi
    def test_ranks_give_it_too(self):
        self.assert_is_tmlqcd(CG, "--grid", "1,1,1,2", ranks=2)

    def test_the_eight_derivatives_of_all_links_make_up_the_norms(self):
        job = example_job("force.json")
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [2, 2, 2, 2], "start": "hot"}
        links = [{"site": [n >> k & 1 for k in range(4)], "direction": n >> 4} for n in range(64)]
        job["tasks"][0]["links"] = links
        task = self.succeed(job)["tasks"][0]
        norms = [math.hypot(*row) for row in task["derivatives"]]
        self.assert_close([task["force_max"], task["force_rms"]], [max(norms), math.hypot(*norms) / 8], 1e-13)

    def test_the_wilson_action_follows_from_the_plaquette(self):
        job = example_job("force.json")
        job["tasks"][0]["term"] = {"type": "gauge_action", "beta": 5.6}
        job["tasks"].append({"type": "plaquette", "gauge": "U"})
        force, plaquette = self.succeed(job)["tasks"]
        self.assert_close([force["action"]], [5.6 * 6 * 512 * (1 - plaquette["plaquette"])], 1e-13)

    def test_a_check_that_fails_ends_the_run(self):
        outcome = self.run_job(example_job("force.json"), "--set", "/nodes/det/solver/tolerance=1e-3")
        self.assertEqual(outcome.status, 3)
        self.assertIn("check_tolerance", outcome.err)
        self.assertGreater(outcome.report["tasks"][0]["check"]["error"], 1e-6)

    def test_the_force_and_the_action_have_their_own_tolerances(self):
        def run(**tolerances):
            job = example_job("force.json")
            job["nodes"]["det"] |= {"solver": {"type": "cg"}} | tolerances
            job["tasks"][0]["check"] = False
            task = self.succeed(job)["tasks"][0]
            return task["action"], task["force_rms"]

        exact, rough_force, rough_action = run(), run(force_tolerance=1e-2), run(action_tolerance=1e-2)
        self.assertEqual((rough_force[0], rough_action[1]), exact)
        self.assertNotEqual(rough_force[1], exact[1])
        self.assertNotEqual(rough_action[0], exact[0])

    def test_bad_terms_are_refused(self):
        for assignment, phrase in {
            "/nodes/det/force_tolerance=1e-6": "/nodes/det/solver/tolerance would override it",
            '/nodes/det/operator={"type": "normal", "operator": "M"}': "name the Dirac operator itself",
            '/tasks/0/gauge={"type": "gauge_start", "lattice": [4, 4, 4, 8], "start": "cold"}': "another gauge field",
            "/tasks/0/links/0/site=[0, 4, 0, 0]": "y = 4 is outside the lattice",
        }.items():
            self.assert_refused(self.run_job(example_job("force.json"), "--set", assignment), phrase)

    def ratio_job(self, **keys):
        job = example_job("force.json")
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [2, 2, 2, 4], "start": "hot"}
        job["nodes"]["det"] = {"type": "determinant_ratio", "operator": "M", "solver": {"type": "cg"}} | keys
        job["tasks"] = [{"type": "force", "gauge": "U", "term": "det"}]
        return job

    def test_a_heatbath_solver_serves_the_heatbath_alone(self):
        job = self.ratio_job(rho_denominator=0.3, heatbath_solver={"type": "cg", "max_iterations": 1})
        self.assertEqual(self.run_job(job).status, 3)
        self.succeed(job, "--set", "/tasks/0/pseudofermion=test")

    def test_bad_ratios_are_refused(self):
        doublet = {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.1}
        elsewhere = {"type": "twisted_clover", "gauge": self.ratio_job()["nodes"]["U"] | {"seed": 1}, "kappa": 0.1}
        for keys, phrase in (
            ({}, 'needs the key "rho_denominator" or "operator_denominator"'),
            ({"operator_denominator": doublet}, "the same links and flavours"),
            ({"operator_denominator": elsewhere}, "the same links and flavours"),
            ({"rho_denominator": 1, "heatbath_solver": CG, "action_tolerance": 1e-9}, "would override it"),
        ):
            self.assert_refused(self.run_job(self.ratio_job(**keys)), phrase)

    def test_the_benchmark_verifies_what_it_times(self):
        words = ("--lattice", "4,4,4,4", "--backend", BACKEND, "--report", "bench.json")
        self.assertEqual(self.trefoil("bench", "force", *words).status, 0)
        report = json.loads((self.folder / "bench.json").read_text())
        self.assertTrue(report["seconds"] > 0 and 0 < report["relative_error"] < 1e-7)


class Rational(CommandTest):
    def test_the_error_alternates_as_only_that_of_the_best_approximation_does(self):
        for low, high, degree in ((0.01, 6, 3), (1e-7, 10, 16)):
            found = self.succeed(doublet_job(interval=(low, high), degree=degree))["nodes"]["/nodes/R"]
            errors = []
            for n in range(4001):
                x = low * (high / low) ** (n / 4000)
                ratios = ((x + a) / (x + b) for a, b in zip(found["zeros"], found["shifts"], strict=True))
                errors.append((math.sqrt(x) * found["factor"] * math.prod(ratios) - 1) / found["relative_error"])
            self.assertLess(max(map(abs, errors)), 1 + 1e-6)
            signs = [error > 0 for error in errors if abs(error) > 0.99]
            self.assertEqual(sum(a != b for a, b in zip(signs, signs[1:], strict=False)), 2 * degree + 1)

    def test_the_default_solver_gives_the_actions_of_one_in_double(self):
        job = doublet_job({}, {"type": "rational_correction"}, pseudofermion="test")
        wanted = [task["action"] for task in self.succeed(job)["tasks"]]
        for task in job["tasks"]:
            del task["term"]["solver"]
        self.assert_close([task["action"] for task in self.succeed(job)["tasks"]], wanted, 1e-9)

    def test_a_spectrum_outside_the_interval_is_reported(self):
        job = doublet_job({})
        square = {"type": "normal", "operator": {"type": "schur", "operator": "D"}}
        for end in ("lowest", "highest"):
            eigensolver = {"type": "lanczos", "count": 1, "end": end}
            job["tasks"].append({"type": "eigenvalues", "operator": square, "eigensolver": eigensolver})
        outcome = self.run_job(job)
        force, lowest, highest = outcome.report["tasks"]
        ends = lowest["eigenvalues"] + highest["eigenvalues"]
        self.assert_close([force["spectrum"]["lowest"], force["spectrum"]["highest"]], ends, 1e-4)
        self.assertTrue(force["spectrum"]["inside"])
        self.assertNotIn("leaves the interval", outcome.err)
        for interval in ((1.01 * ends[0], 6), (0.01, 0.99 * ends[1])):
            outcome = self.run_job(doublet_job({}, interval=interval))
            self.assertFalse(outcome.report["tasks"][0]["spectrum"]["inside"])
            self.assertIn("leaves the interval", outcome.err)

    def test_a_correction_that_diverges_is_no_result(self):
        outcome = self.run_job(doublet_job({"type": "rational_correction"}, interval=(1e-4, 1e-3), degree=1))
        self.assertEqual(outcome.status, 3)
        self.assertIn("widen the interval", outcome.err)

    def test_bad_keys_are_refused(self):
        singlet = '/nodes/D={"type": "twisted_clover", "gauge": "U", "kappa": 0.1, "mu": 0.1}'
        self.assert_refused(self.run_job(doublet_job({}), "--set", singlet), "no Hermitian form")
        self.assert_refused(self.run_job(doublet_job({}, interval=(6, 1))), "expected [lowest, highest]")
        self.assert_refused(self.run_job(doublet_job({"poles": [2, 4]})), "within 0 to 3")
        self.assert_refused(self.run_job(doublet_job({"type": "rational_correction"}, check=True)), "no force to check")


class Pcac(CommandTest):
    def job(self, lattice, start, mu, **keys):
        gauge = {"type": "gauge_start", "lattice": lattice, "start": start}
        operator = {"type": "twisted_clover", "gauge": gauge, "kappa": 1 / 9, "mu": mu}
        return {"version": 1, "tasks": [{"type": "pcac", "operator": operator, "solver": CG} | keys]}

    def test_a_free_quark_has_the_known_mass(self):
        """Far from the source only zero momentum is left, which decays like (1 + m0)^-t with gamma_t = 1."""
        task = self.succeed(self.job([2, 2, 2, 64], "cold", 0, window=[13, 15]))["tasks"][0]
        self.assert_close([task["mass"], task["masses"][50]], [math.sinh(2 * math.log(1.5)) / 2] * 2, 1e-7)

    def test_the_noise_averages_to_the_correlator_of_a_point_source(self):
        job = self.job([4, 4, 4, 8], "cold", 0.2, sources=24)
        job["tasks"].append({"type": "pion_correlator"} | {key: job["tasks"][0][key] for key in ("operator", "solver")})
        pcac, pion = self.succeed(job)["tasks"]
        self.assertGreater(len(set(pcac["times"])), 4)
        self.assert_close(pcac["pp"], pion["correlator"], 0.25)  # 4 standard errors where 12 modes are left

    @needs_mpi
    def test_the_noise_does_not_depend_on_the_grid(self):
        job = self.job([4, 4, 4, 8], "hot", 0.1, sources=3)
        split = self.succeed(job, "--grid", "2,1,1,2", ranks=4)["tasks"][0]
        self.assert_close(split["masses"], self.succeed(job)["tasks"][0]["masses"], 1e-7)

    def test_a_window_or_a_slice_outside_the_lattice_is_refused(self):
        self.assert_refused(self.run_job(self.job([2, 2, 2, 8], "cold", 0, window=[3, 7])), "within 2 to 6")
        self.assert_refused(self.run_job(self.job([2, 2, 2, 8], "cold", 0, time=8)), "use 0 to 7")


if __name__ == "__main__":
    unittest.main()
