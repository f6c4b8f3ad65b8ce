"""trefoil run, check, describe and bench on good jobs."""

import json
import os
import pty
import subprocess
import time
import unittest

from support import BACKEND, COMMAND, DATA, EXAMPLES, ROOT, CommandTest, pion_job

TMLQCD = json.loads((DATA / "tmlqcd_values.json").read_text())


def results(report):
    return [{key: value for key, value in task.items() if key != "seconds"} for task in report["tasks"]]


class Run(CommandTest):
    def test_the_example_gives_tmlqcds_correlator_and_a_whole_report(self):
        outcome = self.run_job(pion_job())
        self.assertEqual(outcome.status, 0, outcome.err)
        plaquette, pion = outcome.report["tasks"]
        self.assert_close([plaquette["plaquette"]], [TMLQCD["plaquette"]], 1e-14)
        self.assert_close(pion["correlator"], TMLQCD["cases"][0]["correlator"], 1e-10)
        self.assertEqual([s["converged"] and s["true_residual"] <= 1e-12 for s in pion["solves"]], [True] * 12)
        schema = json.loads((ROOT / "schemas" / "report.json").read_text())
        self.assertEqual(set(outcome.report), set(schema["properties"]) - {"campaign"})
        self.assertEqual(outcome.report["job"]["nodes"]["M"]["boundary"][3], "antiperiodic")
        self.assertIn(f"backend {outcome.report['backend']}", outcome.out)
        self.assertIn("plaquette 0.56466656670783", outcome.out)

    def test_every_example_is_valid_from_any_folder(self):
        examples = list(EXAMPLES.glob("*.json"))
        self.assertTrue(examples)
        for example in examples:
            made_by_another = ["--set", "/nodes/U/path=hmc_4x4x4x8_f64.ildg"] * (example.name == "hmc_production.json")
            outcome = self.trefoil("check", example, *made_by_another)
            self.assertEqual(outcome.status, 0, outcome.err)

    def test_set_changes_the_job(self):
        assignments = ("/nodes/M/kappa=0.132", "/nodes/M/csw=1.5", "/nodes/M/mu=0", "/nodes/solver/parity=even")
        report = self.succeed(pion_job(), *(word for a in assignments for word in ("--set", a)))
        self.assert_close(report["tasks"][1]["correlator"], TMLQCD["cases"][1]["correlator"], 1e-10)
        self.assertEqual(report["job"]["nodes"]["solver"]["parity"], "even")

    def test_threads_and_batches_do_not_change_a_bit(self):
        job = pion_job()
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [8, 4, 6, 12], "start": "hot"}
        first = results(self.succeed(job, env={"OMP_NUM_THREADS": "1"}))
        self.assertEqual(results(self.succeed(job, env={"OMP_NUM_THREADS": "3"})), first)
        self.assertEqual(results(self.succeed(job, "--set", "/tasks/1/batch=5"))[1], first[1] | {"batch": 5})

    def test_no_convergence_gives_status_3_and_a_report_without_a_correlator(self):
        for assignment, phrase in (
            ("/nodes/solver/solver/max_iterations=7", "`max_iterations` is 7"),
            ("/nodes/solver/tolerance=1e-22", "beyond double precision"),
            ("/nodes/M/kappa=1e200", "overflows"),
        ):
            with self.subTest(assignment):
                outcome = self.run_job(pion_job(), "--set", assignment)
                self.assertEqual(outcome.status, 3, outcome.err)
                self.assertIn(phrase, outcome.err)
                self.assertFalse(outcome.report["complete"])
                pion = outcome.report["tasks"][1]
                self.assertNotIn("correlator", pion)
                self.assertEqual([s["converged"] or s["iterations"] > 1000 for s in pion["solves"]], [False] * 12)

    def test_check_prints_a_job_that_is_complete_and_predicts_the_memory(self):
        job = pion_job()
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [8, 8, 8, 8]}
        job["tasks"][1]["batch"] = 4
        outcome = self.trefoil("check", self.write_job(job), "--backend", "cpu")
        self.assertRegex(outcome.err, r"needs \d+\.\d MiB of memory")
        report = self.succeed(outcome.out, backend="cpu")
        self.assertEqual(report["job"], json.loads(outcome.out))
        self.assert_close([report["memory"]["least_bytes"]], [report["memory"]["peak_bytes"]], 0.2)

    def test_check_rehearses_a_parallel_run_in_one_process(self):
        job = pion_job()
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [64, 64, 64, 128]}
        outcome = self.trefoil("check", self.write_job(job), "--backend", "cpu", "--grid", "4,4,4,8")
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assertRegex(outcome.err, r"needs \d{3}\.\d MiB of memory per rank")
        self.assert_refused(self.trefoil("check", "job.json", "--grid", "3,1,1,1"), "does not split")

    def test_progress_is_redrawn_on_a_terminal_only(self):
        job = pion_job()
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [4, 4, 4, 4], "start": "hot"}
        job["nodes"]["solver"]["tolerance"] = 1e-6
        reader, terminal = pty.openpty()
        call = [COMMAND, "run", self.write_job(job), "--backend", "reference"]
        subprocess.run(call, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        os.write(terminal, b".")
        self.assertRegex(os.read(reader, 4096), rb"cg: iteration \d+, residual .*\r\x1b\[K")
        start = time.monotonic()
        piped = self.run_job(job, backend="reference")
        self.assertEqual((piped.status, piped.err.count("\x1b")), (0, 0))
        self.assertLessEqual(len(piped.err.splitlines()), (time.monotonic() - start) / 10)  # One line in ten seconds.

    def test_help_version_and_describe(self):
        self.assertRegex(self.trefoil("--version").out, r"^trefoil \d+\.\d+\.\d+$")
        self.assertIn("describe", self.trefoil("--help").out)
        self.assert_refused(self.trefoil(), "name a command")
        self.assert_refused(self.trefoil("describe", "gc"), 'did you mean "cg"?')
        for path in (ROOT / "schemas" / "nodes").glob("*.json"):
            described = self.trefoil("describe", path.stem).out
            for key, meaning in json.loads(path.read_text())["properties"].items():
                if key != "type":
                    self.assertIn(f"  {key} (", described)
                    self.assertIn(meaning["description"], " ".join(described.split()))

    def test_benchmarks_report_a_time_and_what_they_verified(self):
        def bench(name):
            words = ("--lattice", "4,4,4,4", "--sources", 2, "--backend", BACKEND, "--report", "bench.json")
            self.assertEqual(self.trefoil("bench", name, *words).status, 0)
            report = json.loads((self.folder / "bench.json").read_text())
            self.assertGreater(report["seconds"] * report["stream_gb_per_s"], 0)
            return report

        self.assertTrue(0 < bench("operator")["relative_error"] < 1e-6)
        solve = bench("cg")
        self.assertLessEqual(solve["normal_residual"], 1e-10)
        self.assertLess(solve["true_residual"], 1e-8)
        self.assert_refused(self.trefoil("bench", "operater"), 'did you mean "operator"?')
        self.assert_refused(self.trefoil("bench", "operator", "--symmetric"), "are for `bench cg`")

    def test_bench_all_prints_every_row_with_its_bound(self):
        outcome = self.trefoil("bench", "all", "--lattice", "4,4,4,4", "--backend", BACKEND, "--report", "all.json")
        self.assertEqual(outcome.status, 0, outcome.err)
        rows = {row["name"]: row for row in json.loads((self.folder / "all.json").read_text())["rows"]}
        for name in ("Schur, half", "CG, per iteration", "Coarse operator, 32 vectors", "Determinant force"):
            self.assertGreater(rows[name]["bound_seconds"], 0)
            self.assertRegex(outcome.out, rf"(?m)^{name} .* \d+%$")
        self.assertGreater(rows["Setup and 12-source propagator"]["seconds"], rows["Multigrid, setup"]["seconds"])
        self.assert_refused(self.trefoil("bench", "all", "--sources", 2), "name one benchmark")


if __name__ == "__main__":
    unittest.main()
