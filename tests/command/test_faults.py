"""Faults of the machine end a run with a clear message, and cost no earlier file."""

import itertools
import json
import signal
import unittest

from support import BACKEND, SAMPLES, TEST_PLUGINS, CommandTest, mock, needs_mpi, tiny_job, untimed

WRITES_ALL = json.loads((SAMPLES / "job.json").read_text())
OUTPUTS = [task["path"] for task in WRITES_ALL["tasks"][1:]]


def injecting(fault, *later, rank=0):
    job = tiny_job()
    job["nodes"]["U"]["lattice"] = [2, 2, 2, 4]
    job["tasks"][1:] = [{"type": "inject", "gauge": "U", "fault": fault, "rank": rank}, *(later or job["tasks"][1:])]
    return job


class FaultTest(CommandTest):
    def names(self):
        return {path.name for path in self.folder.iterdir()}

    def read(self, name):
        return (self.folder / name).read_bytes()

    def run_over(self, old_files, job, *words, **options):
        """In a folder that holds only these files, and the job."""
        for path in self.folder.iterdir():
            path.unlink()
        for name in old_files:
            (self.folder / name).write_bytes(b"old")
        self.write_job(job)
        return self.run_again(*words, **options)

    def run_again(self, *words, **options):
        return self.trefoil("run", "job.json", "--report", "report.json", "--backend", self.backend, *words, **options)


class Writes(FaultTest):
    """The job writes every kind of file, and each of its system calls is spoiled in turn."""

    backend = "cpu"

    def setUp(self):
        super().setUp()
        outcome = self.run_over([], WRITES_ALL)
        self.assertEqual(outcome.status, 0, outcome.err)
        self.whole, self.all_names = self.results(), self.names()

    def results(self):
        history = untimed([json.loads(line) for line in self.read("history.jsonl").splitlines()])
        return {name: self.read(name) for name in OUTPUTS} | {"history": history}

    def spoil_each_call(self, variable):
        """Yields each failed run, after checking that every file is old or whole. Each new state is then resumed."""
        seen = set()
        for call in itertools.count(1):
            environment = mock("failing_disk") | {variable: str(call), "OMP_NUM_THREADS": "1"}
            outcome = self.run_over([*OUTPUTS, "report.json"], WRITES_ALL, env=environment)
            if outcome.status == 0:
                return
            new = [name for name in OUTPUTS if self.read(name) != b"old"]
            self.assertEqual([name for name in new if self.read(name) != self.whole[name]], [], f"call {call}")
            self.assertEqual(self.read("report.json"), b"old")
            if len(new) > 0:
                partial = json.loads(self.read("report.json.partial"))
                self.assertFalse(partial["complete"])
                self.assertIn(len(partial["tasks"]) - len(new), (0, 1))
            yield outcome
            state = (len(new), self.read("history.jsonl").count(b"{"), *sorted(name[:9] for name in self.names()))
            if state not in seen:
                seen.add(state)
                self.assertEqual(self.run_again().status, 0, f"call {call}")
                self.assertTrue(self.results() == self.whole, f"call {call}")
                self.assertEqual(self.names(), self.all_names)

    def test_sigkill_during_each_write(self):
        struck = set()
        for outcome in self.spoil_each_call("TREFOIL_TEST_KILL_AT"):
            self.assertEqual(outcome.status, -signal.SIGKILL)
            struck |= {name.rsplit(".", 2)[0] for name in self.names() if name.endswith(".part")}
            if self.read("history.jsonl")[-1:] not in (b"", b"\n"):
                struck.add("history.jsonl")
        self.assertEqual(struck, {*OUTPUTS, "checkpoint.ildg", "history.jsonl", "report.json", "report.json.partial"})

    def test_a_full_disk_during_each_write(self):
        messages = ""
        for outcome in self.spoil_each_call("TREFOIL_TEST_FULL_AT"):
            self.assertEqual(outcome.status, 1, outcome.err)
            self.assertRegex(outcome.err, r"trefoil: cannot write \S+: No space left on device\n$")
            self.assertEqual([name for name in self.names() if name.endswith(".part")], [])
            self.assertIn(self.read("history.jsonl")[-1:], (b"", b"\n"))
            messages += outcome.err.splitlines()[-1]
        for name in *OUTPUTS, "checkpoint.ildg", "history.jsonl", "report.json":
            self.assertIn(name, messages)

    def test_a_report_to_a_full_device(self):
        outcome = self.trefoil("run", self.write_job(tiny_job()), "--backend", "cpu", "--report", "/dev/full")
        self.assertEqual(outcome.status, 1)
        self.assertIn("cannot write /dev/full: No space left on device", outcome.err)


class Injected(FaultTest):
    backend = BACKEND

    def inject(self, job, **options):
        outcome = self.run_over(["out", "report.json"], job, *TEST_PLUGINS, **options)
        self.assertEqual(self.read("out"), b"old", outcome.err)
        return outcome

    def assert_first_task_is_kept(self):
        report = self.read("report.json")
        report = json.loads(self.read("report.json.partial") if report == b"old" else report)
        self.assertFalse(report["complete"])
        self.assertIsInstance(report["tasks"][0]["plaquette"], float)

    def test_a_killed_run_keeps_its_finished_tasks_and_the_old_report(self):
        self.assertEqual(self.inject(injecting("kill")).status, -signal.SIGKILL)
        self.assertEqual(self.read("report.json"), b"old")
        self.assert_first_task_is_kept()
        self.assertEqual(self.trefoil("plot", "report.json.partial").status, 0)

    def test_memory_that_runs_out(self):
        outcome = self.inject(injecting("no_memory"))
        self.assertEqual(outcome.status, 1)
        self.assertRegex(outcome.err, r"out of memory: 1\.0 PiB more are needed, with \d")
        self.assert_first_task_is_kept()

    @needs_mpi
    def test_a_fault_of_one_rank_ends_all(self):
        for fault, rank, phrase in (
            ("kill", 1, r"(?i)signal 9|killed"),  # The launcher's words.
            ("exception", 1, "rank 1: trefoil: a planted failure"),
            ("no_memory", 0, "rank 0: trefoil: out of memory"),
        ):
            with self.subTest(fault):
                outcome = self.inject(injecting(fault, rank=rank), ranks=2)
                self.assertNotEqual(outcome.status, 0)
                self.assertRegex(outcome.err + outcome.out, phrase)
                self.assert_first_task_is_kept()

    @needs_mpi
    def test_sigkill_while_two_ranks_write(self):
        job = injecting("unwritten_field")
        del job["tasks"][:2]
        outcome = self.inject(job, ranks=2, env=mock("failing_disk") | {"TREFOIL_TEST_KILL_AT": "5"})
        self.assertNotEqual(outcome.status, 0)
        self.assertEqual(len(list(self.folder.glob("out.*.part"))), 1)
        self.assertEqual(self.run_again(ranks=2).status, 0)
        self.assertEqual(self.names(), {"job.json", "report.json", "out"})

    def test_nan_in_a_link_fails_every_task_that_uses_it(self):
        solving = {"operator": "M", "solver": "solver"}
        determinant = {"type": "determinant"} | solving
        glue = {"type": "gauge_action", "beta": 5}
        level = {"integrator": "leapfrog", "steps": 1, "terms": [glue]}
        for task in (
            {"type": "plaquette", "gauge": "U"},
            {"type": "heatbath", "gauge": "U", "beta": 5, "sweeps": 1},
            {"type": "save_gauge", "gauge": "U", "path": "out"},
            {"type": "save_setup", "multigrid": "mg", "path": "out"},
            {"type": "save_eigenvectors", "operator": "N", "eigensolver": "modes", "path": "out"},
            {"type": "propagator", "path": "out"} | solving,
            {"type": "pion_correlator", "operator": "M", "solver": "mg"},
            {"type": "pcac"} | solving,
            {"type": "force", "gauge": "U", "term": glue},
            {"type": "force", "gauge": "U", "term": determinant},
            {"type": "hmc", "gauge": "U", "trajectories": 1, "levels": [level]},
        ):
            job = injecting("nan_link", task)
            job["nodes"] |= {name: WRITES_ALL["nodes"][name] for name in ("mg", "N", "modes")}
            with self.subTest(task):
                outcome = self.inject(job)
                self.assertIn(outcome.status, (1, 3), outcome.err)
                self.assertRegex(outcome.err, "not finite|NaN")

    def test_no_task_reports_nan_with_status_0(self):
        outcome = self.inject(injecting("nan_result"))
        self.assertEqual(outcome.status, 3, outcome.err)
        self.assertRegex(outcome.err, r"/tasks/\d/masses/1 is nan")

    @needs_mpi
    def test_nan_in_a_link_of_one_rank(self):
        outcome = self.inject(injecting("nan_link", rank=1), ranks=2)
        self.assertEqual((outcome.status, outcome.err.count("not finite")), (3, 1), outcome.err)

    def test_the_switch_fills_fresh_fields_with_nan(self):
        job = injecting("unwritten_field")
        del job["tasks"][2], job["tasks"][0]
        self.assertTrue(self.succeed(job, *TEST_PLUGINS, env={"TREFOIL_POISON": "1"})["tasks"][0]["is_nan"])


if __name__ == "__main__":
    unittest.main()
