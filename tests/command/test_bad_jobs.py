"""A bad job gives exit status 2 and every fault with its JSON path, before any work."""

import json
import unittest

from support import CommandTest, pion_job


class BadJobs(CommandTest):
    def test_all_faults_are_reported_at_once(self):
        job = pion_job()
        job["nodes"]["M"].update(kapa=0.1, mu="0.01", csw=[1], boundary=["periodic", "open", 0])
        job["nodes"]["solver"].update(tolerance=0)
        job["nodes"]["solver"]["solver"].update(precision="quad", max_iterations=2.5)
        job["nodes"]["V"] = {"type": "gauge_file", "path": "absent.ildg"}
        job["tasks"][0]["gauge"] = "u"
        job["tasks"].append({"type": "plaquete"})
        outcome = self.run_job(job)
        self.assert_refused(
            outcome,
            'job.json: /nodes/M/kapa: unknown key "kapa"; did you mean "kappa"?',
            '/nodes/M/mu: expected a number, got "0.01"; remove the quotes',
            "/nodes/M/csw: expected a number, got [1]",
            "/nodes/M/boundary: expected a list of 4",
            '/nodes/M/boundary/1: expected "periodic" or "antiperiodic" or a number, got "open"',
            "/nodes/solver/tolerance: expected a number above 0 and below 1, got 0",
            '/nodes/solver/solver/precision: expected "double", "single" or "half"',
            "/nodes/solver/solver/max_iterations: expected an integer from 1",
            '/tasks/0/gauge: unknown name "u"; did you mean "U"?',
            '/tasks/2/type: unknown type "plaquete"; did you mean "plaquette"?',
            "/nodes/V",
        )
        self.assertEqual(len(outcome.err.splitlines()), 11)
        self.assertEqual(outcome.out, "")

    def test_a_message_names_the_real_remedy(self):
        glue = {"integrator": "leapfrog", "steps": 1, "terms": [{"type": "gauge_action", "beta": 6}]}
        chain = {"type": "hmc", "gauge": "U", "trajectories": 1, "levels": [glue]}
        for task, remedy in (
            ({"type": "pcac", "operator": "M", "solver": "cg"}, 'write {"type": "cg"}, or name a node: solver'),
            (chain | {"seed": 2**63}, "the largest is 2^63 - 1"),
            (chain | {"measurements": [{"task": "p"}]}, "tasks have no names"),
        ):
            self.assert_refused(self.run_job(pion_job() | {"tasks": [task]}), remedy)

    def test_repeated_keys_are_found_at_any_depth(self):
        text = json.dumps(pion_job()).replace('"kappa": 0.13', '"kappa": 0.13, "kappa": 0.14')
        text = text.replace('"solver": "solver"', '"solver": "solver", "operator": "M"')
        self.assert_refused(self.run_job(text), "/nodes/M/kappa: the key", "/tasks/1/operator: the key", "is repeated")

    def test_missing_keys(self):
        job = {"nodes": {"M": {"type": "twisted_clover"}, "N": {}}}
        paths = ("/version", "/tasks", "/nodes/M/gauge", "/nodes/M/kappa", "/nodes/N/type")
        self.assert_refused(self.run_job(job), *(f"{path}: the key" for path in paths))

    def test_cycles_through_names_and_inline_nodes(self):
        job = pion_job()
        job["nodes"]["A"] = {"type": "normal", "operator": {"type": "normal", "operator": "B"}}
        job["nodes"]["B"] = {"type": "normal", "operator": "A"}
        job["nodes"]["solver"]["solver"] = "solver"
        self.assert_refused(
            self.run_job(job),
            "/nodes/B/operator: a cycle: A -> B -> A",
            "/nodes/solver/solver: a cycle: solver -> solver",
        )

    def test_a_node_of_the_wrong_kind(self):
        job = pion_job()
        job["tasks"][1].update(operator="U", solver={"type": "normal", "operator": "M"})
        job["nodes"]["P"] = job["tasks"][0]
        self.assert_refused(
            self.run_job(job),
            "/tasks/1/operator: expected a node of kind operator",
            "/tasks/1/solver: expected a node of kind solver",
            "/nodes/P: plaquette is a task",
        )

    def test_a_missing_ability_stops_the_job_before_its_first_task(self):
        job = pion_job()
        job["tasks"][1]["operator"] = {"type": "normal", "operator": "M"}
        outcome = self.run_job(job)
        self.assert_refused(outcome, "/nodes/solver: even_odd needs an operator with even-odd blocks")
        self.assertEqual(outcome.out, "")

    def test_extents(self):
        for lattice, phrase in (([4, 4, 4, 5], "/lattice/3: expected an even integer"), ([16384] * 4, "limit is 2^30")):
            job = {"version": 1, "nodes": {"U": {"type": "gauge_start", "lattice": lattice}}, "tasks": []}
            self.assert_refused(self.run_job(job), phrase)

    def test_text_that_is_no_job(self):
        for text, phrase in (
            ("", "not valid JSON"),
            ('{"version": 1,\n"tasks": [],\n}', "line 3"),
            ('{"version": 1, "tasks": [],}', "remove the comma"),
            ('{"version": 1e999}', "overflow"),
            ('{"version": 2, "tasks": []}', "/version: expected 1, got 2"),
            ('{"version": 1, "nodes": [], "tasks": {}}', "/nodes: expected an object"),
            ("[1]", "expected an object"),
            ("[" * 10000, "nested more than"),
            (json.dumps(pion_job()).encode("utf-16"), "UTF-8"),
        ):
            with self.subTest(phrase):
                self.assert_refused(self.run_job(text), phrase)
        self.assert_refused(self.trefoil("run", "absent.json"), "absent.json", "No such file")

    def test_bad_options(self):
        for words, phrase in (
            (["--set", "mu=1"], "expected /json/pointer=VALUE"),
            (["--set", "/nodes/N/mu=1"], "no object or list at /nodes/N"),
            (["--set", "/tasks/7={}"], "the list has 2 entries"),
            (["--set", "/nodes/M/kappa=-1"], "/nodes/M/kappa: expected a number above 0"),
            (["--grid", "1,1,1"], "four positive integers"),
            (["--grid", "1,1,1,2"], "needs 2 ranks, but the run has 1"),
            (["--force-halos", "w"], "letters of xyzt"),
            (["--frobnicate"], "--frobnicate"),
        ):
            with self.subTest(words):
                self.assert_refused(self.run_job(pion_job(), *words), phrase)

    def test_a_file_that_is_written_has_no_other_use(self):
        def save(path):
            return {"type": "save_gauge", "gauge": {"type": "gauge_start", "lattice": [2, 2, 2, 2]}, "path": path}

        read = {"type": "plaquette", "gauge": {"type": "gauge_file", "path": "./a.ildg"}}
        self.succeed({"version": 1, "tasks": [save("a.ildg")]})
        for tasks, phrase in (
            ([read, save("a.ildg")], "would overwrite what is used as /tasks/0/gauge/path"),
            ([save("a.ildg"), read], "split the job"),
            ([save("b.ildg"), save("b.ildg")], "would overwrite what is used as /tasks/0/path"),
            ([save("job.json")], "would overwrite what is used as the job file"),
        ):
            self.assert_refused(self.run_job({"version": 1, "tasks": tasks}), phrase)

    def test_a_report_that_cannot_be_written_or_would_destroy_an_input(self):
        job = self.write_job(pion_job())
        before = job.read_bytes()
        for report, phrase in ((job, "would overwrite"), ("absent/report.json", "No such file"), (".", "directory")):
            outcome = self.trefoil("run", job, "--report", report)
            self.assert_refused(outcome, phrase)
            self.assertEqual(outcome.out, "")
        self.assertEqual(job.read_bytes(), before)


if __name__ == "__main__":
    unittest.main()
