"""Multigrid in jobs: its choices, its refusals, saved setups, other operators, and trefoil tune."""

import json
import unittest

from support import BACKEND, COMMAND, DATA, CommandTest, needs_mpi, pion_job

CORRELATOR = json.loads((DATA / "tmlqcd_values.json").read_text())["cases"][0]["correlator"]
PLUGINS = ("--plugin-path", COMMAND.parents[1] / "lib" / "test_plugins")
QUICK_SETUP = {"type": "cg", "max_iterations": 20}


def level(block, vectors, **keys):
    return {"block": block, "vectors": vectors, "setup_solver": QUICK_SETUP, **keys}


def multigrid_job(*levels, **keys):
    job = pion_job()
    job["nodes"]["mg"] = {"type": "multigrid", "operator": "M", **({"levels": levels} if levels else {}), **keys}
    job["nodes"]["solver"] = {"type": "gcr", "tolerance": 1e-12, "precision": "single", "preconditioner": "mg"}
    del job["tasks"][0]
    return json.loads(json.dumps(job))


def iterations(report):
    return max(solve["iterations"] for solve in report["tasks"][-1]["solves"])


THREE_LEVELS = (level([2, 2, 2, 2], 8), level([1, 1, 1, 2], 6))


class Jobs(CommandTest):
    def test_without_levels_it_chooses_and_reports_them(self):
        job = multigrid_job()
        job["tasks"][0]["solver"] = "mg"
        report = self.succeed(job, "--set", '/nodes/mg/outer={"type": "gcr", "tolerance": 1e-12}')
        self.assert_close(report["tasks"][0]["correlator"], CORRELATOR, 1e-10)
        (chosen,) = report["job"]["nodes"]["mg"]["levels"]
        self.assertEqual((chosen["block"], chosen["vectors"]), ([2, 2, 2, 4], 24))
        self.assertIn("mu_factor", chosen)
        self.assertEqual(self.succeed(report["job"])["tasks"][0]["correlator"], report["tasks"][0]["correlator"])

    @needs_mpi
    def test_a_gathered_coarsest_lattice_gives_the_same_solves(self):
        first, second = THREE_LEVELS
        for levels, grid in ([first, second], "2,1,1,2"), ([first], "1,2,1,1"):
            ranks = {"ranks": 2 ** grid.count("2")}
            spread, gathered = (
                self.succeed(
                    multigrid_job(*levels[:-1], levels[-1] | {"gather": gather}, self_check=True),
                    "--grid",
                    grid,
                    **ranks,
                )
                for gather in (False, True)
            )
            self.assertTrue(gathered["nodes"]["/nodes/mg"]["levels"][-1]["gathered"])
            self.assert_close(gathered["tasks"][0]["correlator"], CORRELATOR, 1e-10)
            self.assertLessEqual(abs(iterations(gathered) - iterations(spread)), 1)

    @needs_mpi
    def test_a_direct_solve_gathers_its_lattice(self):
        job = multigrid_job(THREE_LEVELS[0], THREE_LEVELS[1] | {"direct": True})
        alone, spread = self.succeed(job), self.succeed(job, "--grid", "2,1,1,1", ranks=2)
        self.assertTrue(spread["nodes"]["/nodes/mg"]["levels"][-1]["gathered"])
        self.assert_close(spread["tasks"][0]["correlator"], CORRELATOR, 1e-10)
        self.assertLessEqual(abs(iterations(spread) - iterations(alone)), 1)

    def test_faults_name_their_place_and_remedy(self):
        first, second = THREE_LEVELS
        deflation = {"type": "lanczos", "count": 4}
        for levels, keys, phrases in (
            ([level([4, 3, 2, 2], 8)], {}, ["/levels/0/block: 3 does not divide the local y extent 4; use 2 or 4"]),
            ([first, level([2, 2, 2, 3], 8)], {}, ["/levels/1/block: 3 does not divide the local t extent 4"]),
            ([level([1, 1, 1, 2], 13)], {}, ["/levels/0/vectors", "room for 12"]),
            ([first | {"gather": True}, second], {}, ["/levels/0/gather", "only the last level"]),
            ([first | {"direct": True}, second], {}, ["/levels/0/direct", "last level"]),
            ([first | {"direct": True, "coarse_solver": {"type": "gcr"}}], {}, ["/levels/0/direct", "`coarse_solver`"]),
            ([first | {"direct": True, "deflation": deflation}], {}, ["/levels/0/direct", "`deflation`"]),
            ([first | {"direct": True, "gather": False}], {}, ["/levels/0/direct", "`gather`"]),
            ([first] * 4, {}, ["/nodes/mg/levels", "1 to 3"]),
            ([level([2, 2, 2, 2], 97)], {}, ["/levels/0/vectors", "96"]),
            ([first | {"deflation": deflation}, second], {}, ["/levels/0/deflation", "last level"]),
            ([first | {"coarse_solver": {"type": "gcr"}}, second], {"cycle": "V"}, ["/levels/0/coarse_solver"]),
            ([first | {"coarse_solver": {"type": "cg"}}, second], {}, ["/levels/0/coarse_solver: ", "use gcr"]),
            ([first | {"deflation": deflation | {"count": 5000}}], {}, ["/levels/0/deflation/count"]),
            ([first], {"operator": {"type": "normal", "operator": "M"}}, ["/nodes/mg/operator", "stencil"]),
        ):
            with self.subTest(phrases[0]):
                self.assert_refused(self.run_job(multigrid_job(*levels, **keys)), *phrases)
        self.assert_refused(self.run_job(multigrid_job(first), "--set", "/nodes/solver/type=cg"), "use gcr or fgmres")

    def test_a_solve_that_fails_twice_gives_status_3_after_one_logged_setup(self):
        outcome = self.run_job(multigrid_job(THREE_LEVELS[0]), "--set", "/nodes/solver/max_iterations=2")
        self.assertEqual(outcome.status, 3)
        self.assertEqual(outcome.err.count("trying once more with a fresh setup"), 1)
        self.assertEqual(outcome.report["nodes"]["/nodes/mg"]["setups"], 2)

    def test_the_peak_memory_is_predicted_to_a_fifth(self):
        deflated = level([1, 1, 1, 2], 16, deflation={"type": "lanczos", "count": 8, "max_restarts": 2})
        short = level([2, 2, 2, 2], 8, smoother={"type": "gcr", "max_iterations": 4})
        for job in (multigrid_job(level([2, 2, 2, 2], 24), deflated), multigrid_job(short, precision="half")):
            for batch in ((), ("--set", "/tasks/0/batch=1")):
                memory = self.succeed(job, *batch)["memory"]
                self.assertLess(abs(memory["expected_bytes"] / memory["peak_bytes"] - 1), 0.2, memory)
        self.assertIn("its peak is", self.trefoil("check", self.write_job(job), "--backend", BACKEND).err)

    @needs_mpi
    def test_ranks_may_hold_one_coarse_site_each(self):
        job = multigrid_job(level([2, 2, 2, 4], 8), self_check=True)
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [4, 4, 4, 8], "start": "hot", "seed": 3}
        for block, grid in (([2, 4, 4, 4], "2,1,1,2"), ([2, 2, 2, 4], "2,1,1,2"), ([4, 4, 4, 2], "1,1,1,4")):
            job["nodes"]["mg"]["levels"][0]["block"] = block
            alone, spread = self.succeed(job), self.succeed(job, "--grid", grid, ranks=4)
            self.assert_close(spread["tasks"][0]["correlator"], alone["tasks"][0]["correlator"], 1e-10)
            self.assertLessEqual(abs(iterations(spread) - iterations(alone)), 1)


class SavedSetups(CommandTest):
    def setUp(self):
        super().setUp()
        job = multigrid_job(*THREE_LEVELS)
        job["tasks"].insert(0, {"type": "save_setup", "multigrid": "mg", "path": "setup.lime"})
        self.first = self.succeed(job)

    def test_a_loaded_setup_gives_the_same_bits_without_a_setup(self):
        report = self.succeed(multigrid_job(load="setup.lime"))
        self.assertEqual(report["nodes"]["/nodes/mg"]["setups"], 0)
        self.assertEqual(report["tasks"][0]["correlator"], self.first["tasks"][1]["correlator"])

    @needs_mpi
    def test_it_loads_on_another_grid(self):
        report = self.succeed(multigrid_job(load="setup.lime", self_check=True), "--grid", "2,1,1,2", ranks=4)
        self.assertEqual(report["nodes"]["/nodes/mg"]["setups"], 0)
        self.assertEqual(iterations(report), iterations(self.first))

    def test_a_file_that_does_not_fit_is_refused(self):
        self.assert_refused(
            self.run_job(multigrid_job(THREE_LEVELS[0], load="setup.lime")), "saved setup has the levels"
        )
        job = multigrid_job(load="setup.lime")
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [4, 4, 4, 4], "start": "cold"}
        self.assert_refused(self.run_job(job), "setup.lime")
        self.assert_refused(
            self.run_job(multigrid_job(load=str(DATA / "hmc_4x4x4x4_f64.ildg"))), "hmc_4x4x4x4_f64.ildg"
        )


class OtherOperators(CommandTest):
    def job(self, form, **keys):
        job = multigrid_job(level([2, 2, 2, 2], 8), level([1, 1, 1, 2], 4), self_check=True)
        job["nodes"]["M"] = {"type": "toy_stencil", "gauge": "U", "form": form, "mass": 0.1, **keys}
        job["nodes"]["solver"] = {"type": "gcr", "preconditioner": "mg"}
        return job

    def test_it_coarsens_a_third_partys_stencil(self):
        for form in ("staggered", "laplace"):
            job = self.job(form)
            report = self.succeed(job, *PLUGINS)
            job["nodes"]["solver"] = {"type": "cg"}
            plain = self.succeed(job, *PLUGINS)
            self.assert_close(report["tasks"][0]["correlator"], plain["tasks"][0]["correlator"], 1e-6)
            self.assertLess(2 * iterations(report), iterations(plain))

    def test_the_self_check_finds_a_hop_that_is_wrong(self):
        outcome = self.run_job(self.job("laplace", hop_error=0.1), *PLUGINS)
        self.assertEqual(outcome.status, 1)
        self.assertIn("/nodes/mg/levels/0: the self-check failed: M_c = P^dagger M P", outcome.err)


class Tools(CommandTest):
    def test_tune_writes_a_job_that_runs_and_leaves_the_original(self):
        job = multigrid_job(level([2, 2, 2, 2], 4))
        job["nodes"]["solver"]["preconditioner"] = job["nodes"].pop("mg")
        path = self.write_job(job)
        outcome = self.trefoil("tune", path, "--backend", BACKEND, "--seconds", 2)
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assertIn("as given", outcome.out)
        self.assertEqual(json.loads(path.read_text()), job)
        tuned = json.loads((self.folder / "job.tuned.json").read_text())
        self.assertIn("smoother", tuned["nodes"]["solver"]["preconditioner"]["levels"][0])
        self.assert_refused(self.trefoil("tune", path, "-o", path), "would overwrite")
        self.assert_close(self.succeed(tuned)["tasks"][0]["correlator"], CORRELATOR, 1e-10)
        self.assert_refused(self.trefoil("tune", self.write_job(pion_job())), "no node of type multigrid")

    def test_the_benchmarks_report_verified_times(self):
        report = self.folder / "bench.json"
        for words, key in (
            (("coarse", "--lattice", "2,2,2,4", "--vectors", 5, "--sources", 3), "hop_seconds"),
            (("multigrid", "--lattice", "4,4,4,4", "--vectors", 6, "--set", "/tasks/0/sweeps=5"), "refresh_seconds"),
        ):
            outcome = self.trefoil("bench", *words, "--backend", BACKEND, "--report", report)
            self.assertEqual(outcome.status, 0, outcome.err)
            figures = json.loads(report.read_text())
            self.assertTrue(all(figures[name] > 0 for name in ("seconds", "stream_gb_per_s", key)))


if __name__ == "__main__":
    unittest.main()
