"""Open boundaries in time: files, quarks, the flow, chains and reweighting."""

import math
import statistics
import unittest

from campaign_support import panels_of, points_of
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
from lattice_files import Gauge, dot, product, shifted
from support import needs_mpi

OPEN = {"type": "open_boundary", "gauge": "U"}
START = HOT | {"lattice": [2, 2, 2, 6], "open": True}
CLOVER = {"type": "twisted_clover", "gauge": "U", "kappa": 0.12, "mu": 0.05, "csw": 1.2, "cf": 1.3}
GLUE = {"type": "gauge_action", "beta": 3.4, "c1": "symanzik", "cg": 1.4}
FIELD = Gauge((4, 2, 6, 8)).changed(lambda site, d, u: [0j] * 9 if (site[3], d) == (7, 3) else u)


def saving(path, kind="openqcd"):
    return {"type": "save_gauge", "gauge": "U", "path": path, "format": kind}


def quark_at(site, **keys):
    source = {"type": "point_source", "site": site} | keys
    return {"type": "quark_propagator", "operator": "M", "solver": EVEN_ODD, "source": source}


class Files(FermionTest):
    def read(self, contents, *tasks, words=(), ranks=1, **keys):
        (self.folder / "field").write_bytes(contents)
        return self.run_job(job_of(*tasks, U={"type": "gauge_file", "path": "field"} | keys), *words, ranks=ranks)

    def check_copy(self, field, contents, **options):
        outcome = self.read(contents, saving("copy"), **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assertEqual(outcome.report["nodes"]["/nodes/U"].get("open", False), field is FIELD)
        written, wanted = (self.folder / "copy").read_bytes(), field.openqcd()
        self.assertTrue(written[:16] + written[24:] == wanted[:16] + wanted[24:])
        self.assertEqual(self.read(written, {"type": "plaquette", "gauge": "U"}).status, 0)

    def test_open_and_periodic_fields_are_written_as_openqcd_writes_them(self):
        periodic = Gauge((2, 4, 2, 4))
        for field, contents in (
            (FIELD, FIELD.openqcd()),
            (FIELD, FIELD.ildg()),
            (FIELD, FIELD.ddalphaamg()),
            (periodic, periodic.ildg()),
        ):
            self.check_copy(field, contents)

    @needs_mpi
    def test_ranks_write_the_same_file(self):
        for grid, ranks in ("2,1,1,2", 4), ("1,1,3,1", 3):
            self.check_copy(FIELD, FIELD.openqcd(), words=("--grid", grid), ranks=ranks)

    def test_rounded_links_are_projected_and_stay_cut(self):
        self.assertEqual(self.read(FIELD.ildg(32), saving("copy", "ildg")).status, 0)
        self.assertEqual(Gauge.from_ildg(self.folder / "copy", FIELD.extents).links[1, 1, 1, 7][3], [0] * 9)

    def test_another_field_is_kept_when_its_name_is_taken(self):
        (self.folder / "copy").write_bytes(FIELD.openqcd())
        self.succeed(job_of(saving("copy"), U=START))
        self.assertTrue((self.folder / "copy.old").read_bytes() == FIELD.openqcd())

    def test_a_boundary_that_is_not_whole_is_refused(self):
        stray = FIELD.changed(lambda site, d, u: FIELD.links[site][0] if (site, d) == ((1, 0, 0, 7), 3) else u)
        self.assert_refused(self.read(stray.openqcd(), saving("copy")), "U_t(1,0,0,7)")
        self.assert_refused(self.read(FIELD.openqcd(), copies=[1, 1, 1, 2]), "cannot be repeated in time")

    def test_the_gauge_action_is_the_weighted_sum_of_whole_loops(self):
        def line(site, steps):
            link = [1, 0, 0, 0, 1, 0, 0, 0, 1]
            for d in steps:
                link, site = product(link, FIELD.links[site][d]), shifted(site, d, 1, FIELD.extents)
            return link

        wanted = 0
        for site in FIELD.links:
            for d in range(4):
                for e in set(range(4)) - {d}:
                    for long_side, weight in ([d], (1 + 8 / 12) / 2), ([d, d], -1 / 12):
                        steps = [*long_side, e]
                        if site[3] + steps.count(3) <= 7:
                            loop = 1 - dot(line(site, steps[::-1]), line(site, steps)).real / 3
                            wanted += 3.4 * weight * (0.7 if 3 not in steps and site[3] in (0, 7) else 1) * loop
        task = {"type": "force", "gauge": "U", "term": GLUE}
        self.assert_close([self.read(FIELD.openqcd(), task).report["tasks"][0]["action"]], [wanted], 1e-12)


class Measurements(FermionTest):
    def test_clover_correlators_with_cg_and_with_multigrid(self):
        multigrid = {"type": "multigrid", "operator": "M", "levels": [{"block": [2, 2, 2, 2], "vectors": 12}]}
        for name in "open_clover", "open_twisted":
            case, time = CASES[name], CASES[name]["source_time"]
            for inner in CG, {"type": "gcr", "preconditioner": multigrid}:
                task = PION | {"site": [0, 0, 0, time], "solver": EVEN_ODD | {"solver": inner}}
                found = self.chain(job_of(task, O=OPEN, M=operator_of("twisted_clover", case, "O")))
                for got, wanted in zip(
                    found["correlator"], case["correlator"][time:] + case["correlator"][:time], strict=True
                ):
                    self.assertLessEqual(abs(got - wanted), 1e-9 * wanted + 1e-22)
                self.assertEqual(found["unresolved_slices"], [])

    @needs_public_files
    def test_the_flow_that_openqcd_publishes(self):
        field = {"type": "gauge_file", "path": str(PUBLIC / "openqcd_open_8888.oqcd")}
        found = self.chain(
            job_of({"type": "flow", "gauge": "U", "until": 0.2, "step": 0.00125, "time_slices": True}, U=field)
        )
        for index, wanted, tolerance in (
            (0, OUTSIDE["openqcd"]["time_0"], 1e-12),
            (-1, OUTSIDE["openqcd"]["time_0.2"], 1e-7),
        ):
            self.assert_close([512 * w for w in found["action_slices"][index]], wanted["W"], tolerance)
            self.assert_close([512 * y for y in found["energy_slices"][index]], wanted["Y"], tolerance)
            self.assert_close([found["charge"][index]], wanted["Q"], tolerance)
            self.assert_close([512 * found["energy"][index]], [statistics.fmean(wanted["Y"][2:6])], tolerance)

    def test_a_random_time_stays_in_its_window_and_no_result_has_the_phase_of_the_edge(self):
        mesons = {"type": "mesons", "quarks": ["q", "p"], "gammas": [["g5", "g5"]]}

        def found(seed, theta):
            quark = quark_at("random", window=[2, 3], seed=seed)
            other = quark | {"operator": CLOVER | {"boundary": [0, 0, 0, theta]}}
            return self.chain(job_of(mesons, U=START, M=CLOVER, q=quark, p=other))

        reports = [found(seed, 1) for seed in range(1, 9)]
        self.assertEqual({(report["origin"][3], report["last_distance"]) for report in reports}, {(2, 2), (3, 1)})
        self.assertEqual(found(1, 0.5)["correlators"], reports[0]["correlators"])

    def test_noise_that_is_diluted_in_time_has_zeros_on_the_boundary(self):
        columns = self.solutions({"type": "z2_source", "dilution": ["time"]}, U=START, M=CLOVER)
        self.assertEqual([any(column) for column in columns], [False, True, True, True, True, False])

    def test_the_effective_mass_is_not_folded(self):
        mesons = {"type": "mesons", "quarks": ["q", "q"], "gammas": [["g5", "g5"]]}
        job = job_of(
            mesons,
            PION | {"site": [0, 0, 0, 2]},
            U=START | {"lattice": [2, 2, 2, 8]},
            M=CLOVER,
            q=quark_at([0, 0, 0, 2]),
        )
        correlator = self.chain(job)["correlator"]
        self.assertEqual(self.trefoil("plot", "report.json", "-o", "plot.svg").status, 0)
        (panel,) = (panel for title, panel in panels_of(self.folder / "plot.svg").items() if "Effective mass" in title)
        wanted = [math.log(correlator[t] / correlator[t + 1]) for t in (1, 2, 3)]
        self.assert_close([point[1] for point in points_of(panel, 0)], wanted, 1e-2)

    def test_they_pass_verify(self):
        term = {"type": "determinant", "operator": "M", "solver": CG}
        smeared = {
            "V": {"type": "stout", "gauge": "U", "rho": 0.1},
            "W": {"type": "flowed", "gauge": "U", "until": 0.1},
            "A": {"type": "hyp", "gauge": "U", "directions": "space"},
        }
        self.verifies(job_of(U=START, M=CLOVER, glue=GLUE, term=term, **smeared))
        self.verifies(job_of(U=HOT, O=OPEN, M=CLOVER | {"gauge": "O"}, term=term))

    def test_reweighting_has_the_determinants_of_free_quarks(self):
        """On a periodic lattice, where those are products over momenta."""
        free = {"type": "twisted_clover", "gauge": "U", "kappa": 0.1}

        def log_n(rho):
            total = 0
            for n in range(32):
                p = [math.pi * (n >> d & 1) for d in range(3)] + [math.pi * (2 * (n >> 3) + 1) / 4]
                total += 6 * math.log(
                    (1 - 0.2 * sum(map(math.cos, p))) ** 2 + 0.04 * sum(math.sin(x) ** 2 for x in p) + rho**2
                )
            return 2 * total

        for kind, rho, wanted in (
            ("first", [0.02, 0.04], log_n(0) - log_n(0.04)),
            ("second", [0.1, 0.15], log_n(0) + log_n(0.15 * 2**0.5) - 2 * log_n(0.15)),
        ):
            task = {
                "type": "reweighting",
                "operator": free,
                "rho": rho,
                "kind": kind,
                "even_odd": False,
                "solver": CG,
                "sources": 200,
            }
            found = self.chain(job_of(task, U=HOT | {"start": "cold"}))
            error = math.hypot(*map(statistics.stdev, found["actions"])) / 200**0.5
            self.assertLess(10 * error, abs(wanted))
            self.assertLess(abs(found["log_weight"] - wanted), 3 * error)

    def test_reweighting_on_open_links_does_not_depend_on_its_factors(self):
        task = {"type": "reweighting", "operator": CLOVER, "solver": CG, "sources": 200}
        whole, split = (self.chain(job_of(task | {"rho": rho}, U=START)) for rho in ([0.05], [0.02, 0.04, 0.05]))
        self.assertLess(whole["log_weight"], -0.5)
        self.assertLess(
            abs(whole["log_weight"] - split["log_weight"]), 4 * statistics.stdev(whole["actions"][0]) / 200**0.5
        )


class Chains(FermionTest):
    def test_forces_agree_with_finite_differences(self):
        doublet = {
            "type": "twisted_clover_doublet",
            "gauge": "U",
            "kappa": 0.11,
            "mubar": 0.3,
            "epsbar": 0.1,
            "csw": 1,
            "cf": 0.9,
        }
        approximation = {"type": "zolotarev", "operator": doublet, "interval": [0.01, 6], "degree": 6}
        for term in (
            GLUE,
            {"type": "determinant", "operator": CLOVER, "solver": EXACT_CG},
            {"type": "determinant", "operator": CLOVER | {"csw": 0}, "rho": 0.1, "solver": EXACT_CG},
            {
                "type": "determinant",
                "operator": CLOVER | {"gauge": {"type": "stout", "gauge": "U", "rho": 0.1}},
                "solver": EXACT_CG,
            },
            {"type": "rational", "approximation": approximation, "solver": EXACT_CG},
        ):
            with self.subTest(term):
                self.check_force(term, U=START)
        self.check_force(GLUE | {"gauge": OPEN}, "--force-halos", "xt")

    @needs_mpi
    def test_ranks_take_the_same_trajectory(self):
        job = job_of(chain_of([GLUE, {"type": "determinant", "operator": CLOVER, "solver": EXACT_CG}], 1), U=START)
        one, three = self.chain(job), self.chain(job, "--grid", "1,1,1,3", ranks=3)
        self.assertAlmostEqual(three["history"][0]["delta_h"], one["history"][0]["delta_h"], delta=1e-9)

    def test_a_chain_is_exact(self):
        self.check_chain([GLUE, {"type": "determinant", "operator": CLOVER, "solver": CG}], 3, U=START)

    def test_a_chain_resumes_only_with_the_same_boundaries(self):
        def job(trajectories, start=START, glue=GLUE, **keys):
            return job_of(chain_of([glue], trajectories, 8, always_accept_first=2, **keys), U=start)

        files = {"checkpoint": "chain.ildg", "measurements": [{"every": 1, "task": saving("conf")}]}
        self.chain(job(1, **files))
        self.assert_kept_out(job(2, glue=GLUE | {"cg": 1.5}, **files), "`cg` of gauge_action was 1.4, and is now 1.5")
        self.assert_kept_out(job(2, start=START | {"open": False}, glue=GLUE | {"cg": 1}, **files), "open_boundary")
        self.assertEqual(self.trefoil("convert", "chain.ildg", "copy", "--to", "openqcd").status, 0)
        self.assertTrue((self.folder / "copy").read_bytes()[24:] == (self.folder / "conf.0001").read_bytes()[24:])
        self.assertEqual(
            self.chain(job(2, **files))["history"][1]["delta_h"], self.chain(job(2))["history"][1]["delta_h"]
        )
        self.assertEqual(self.names("conf*"), ["conf.0001", "conf.0002"])


class Refusals(FermionTest):
    def test_check_refuses_what_makes_no_sense(self):
        sequential = {"type": "sequential_source", "quark": "q", "separation": 2, "gamma": "g5"}
        mesons = {"type": "mesons", "quarks": ["q", "p"], "gammas": "all"}
        for job, phrase in (
            (job_of(PION, U=START, M=CLOVER), "/tasks/0/site: the source is at t = 0, on an open boundary"),
            (job_of(U=START, M=CLOVER, q=quark_at([0, 0, 0, 5])), "the source is at t = 5"),
            (job_of(U=START, M=CLOVER, q=quark_at("random", seed_from="U")), "give it a `window` within 1 to 4"),
            (job_of(U=START, M=CLOVER, q=quark_at("random", window=[2, 9])), "within 0 to 5"),
            (job_of(U=START, M=CLOVER, q=quark_at("random", window=[1, 3]), s=sequential), "from a source at t = 3"),
            (
                job_of(
                    mesons,
                    U=START | {"open": False},
                    M=CLOVER | {"gauge": OPEN},
                    q=quark_at([0, 0, 0, 2]),
                    p=quark_at([0, 0, 0, 2]) | {"operator": CLOVER | {"cf": 1}},
                ),
                "only one has open boundaries",
            ),
            (job_of(U=HOT, M=CLOVER), "/nodes/M/cf: the links are periodic"),
            (job_of({"type": "force", "gauge": "U", "term": GLUE}, U=HOT), "cg: the links are periodic"),
            (job_of(U=START | {"lattice": [2, 2, 2, 2]}), "time slices"),
            (
                job_of({"type": "heatbath", "gauge": "U", "beta": 6, "sweeps": 1}, U=START),
                "heatbath takes only periodic",
            ),
            (job_of({"type": "flow", "gauge": "U", "until": 1, "action": "symanzik"}, U=START), "only Wilson's flow"),
            (job_of({"type": "flow", "gauge": "U", "until": 1, "window": [0, 3]}, U=START), "within 1 to 4"),
            (job_of({"type": "polyakov_loop", "gauge": "U"}, U=START), "no loop winds round time"),
            (job_of({"type": "pcac", "operator": CLOVER, "solver": CG}, U=START), "open boundaries"),
            (job_of(U=START, V={"type": "ape", "gauge": "U", "alpha": 0.5}), "directions"),
            (job_of(saving("out", "nersc"), U=START), "NERSC"),
            (job_of(saving("out") | {"precision": "single"}, U=START), "in double"),
            (
                job_of(chain_of([GLUE | {"gauge": OPEN}, {"type": "gauge_action", "beta": 1}], 1), U=HOT),
                "another has none",
            ),
        ):
            with self.subTest(phrase):
                self.refuses(job, phrase)


if __name__ == "__main__":
    unittest.main()
