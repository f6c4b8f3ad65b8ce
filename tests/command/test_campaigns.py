"""The loop over configurations: what is done, what fails, and what a kill or another job leaves."""

import fcntl
import itertools
import json
import signal
import unittest

from campaign_support import CONFIGURATIONS, CampaignTest, campaign, echoing
from support import ROOT, mock, needs_mpi, needs_no_sanitizer, untimed

ALL = ["0008.json", "0012.json", "0016.json"]


class Loop(CampaignTest):
    def setUp(self):
        super().setUp()
        self.make_ensemble()

    def test_each_result_is_that_of_the_plain_job_and_fields_do_not_pile_up(self):
        self.finish("run", campaign())
        self.assertEqual(list(self.results()), ALL)
        for number in CONFIGURATIONS:
            field = {"type": "gauge_file", "path": f"conf.{number:04}"}
            operator = {"type": "twisted_clover", "gauge": field, "kappa": 0.1, "mu": 0.5}
            task = {"type": "pion_correlator", "operator": operator, "solver": {"type": "cg"}}
            result = self.result(number)
            self.assertEqual(
                untimed(result["tasks"][2]), untimed(self.succeed({"version": 1, "tasks": [task]})["tasks"][0])
            )
            self.assertEqual(result["campaign"]["variables"], {"conf": number})
            self.assertEqual(result["memory"]["peak_bytes"], self.result(8)["memory"]["peak_bytes"])
        self.assertEqual(set(result), set(json.loads((ROOT / "schemas" / "report.json").read_text())["properties"]))
        groups = [task["group"] for task in result["campaign"]["groups"]]
        self.assertEqual(groups, ["plaquette", "pion_correlator_l", "pion_correlator_s"])

    def test_what_is_done_is_skipped_even_if_its_field_is_gone(self):
        self.finish("run", campaign(), "--set", "/for/conf/to=12")
        before = self.results()
        (self.folder / "conf.0008").unlink()
        self.assertIn("3 in all, and 2 done", self.finish("check", campaign()).err)
        self.assertIn("3 in all, 2 done before, and 1 done now", self.finish("run", campaign()).out)
        self.assertEqual(self.results(), before | {"0016.json": self.results()["0016.json"]})

    def spoil_two(self):
        """Returns a function that mends them."""
        good = {path: path.read_bytes() for path in sorted(self.folder.glob("conf.*"))[:2]}
        (missing, _), (flipped, data) = good.items()
        missing.unlink()
        flipped.write_bytes(data[:9000] + bytes([data[9000] ^ 1]) + data[9001:])
        return lambda: [path.write_bytes(data) for path, data in good.items()]

    def test_it_goes_on_after_unreadable_files_and_names_them_at_the_end(self, **options):
        mend = self.spoil_two()
        for name in ("check", "run"):
            outcome = self.command(name, campaign(), **options)
            self.assertEqual(outcome.status, 2)
            self.assertRegex(
                outcome.err,
                r"job.json: /nodes/U: for conf = 8: conf.0008: cannot open.*\n"
                r"job.json: /nodes/U: for conf = 12: conf.0012: .*checksum.*\ntrefoil: 2 of 3 configurations",
            )
        self.assertEqual(list(self.results()), ALL[2:])
        mend()
        self.assertIn("1 done before, and 2 done now", self.finish("run", campaign(), **options).out)

    @needs_mpi
    def test_ranks_go_on_together(self):
        self.test_it_goes_on_after_unreadable_files_and_names_them_at_the_end(ranks=2)
        self.finish("run", campaign(), "--set", "/output=alone/{conf:04}.json")
        alone = json.loads((self.folder / "alone" / "0012.json").read_text())
        self.assertEqual(self.result(12)["ranks"], 2)
        self.assert_close(self.result(12)["tasks"][1]["correlator"], alone["tasks"][1]["correlator"], 1e-9)
        self.assert_refused(self.command("run", campaign(), "--set", "/let/kappa=0.11", ranks=2), "another job")

    def test_a_solve_that_fails_costs_one_configuration(self):
        outcome = self.command("run", campaign(), "--set", "/tasks/1/solver/max_iterations=1 + 10 * ($conf - 8)")
        self.assertEqual(outcome.status, 3)
        self.assertRegex(outcome.err, "1 of 3 configurations failed.*\nfor conf = 8: not converged")
        self.assertEqual(list(self.results()), ALL[1:])

    def test_a_task_that_is_told_to_stop_ends_the_loop_without_a_result(self):
        self.assertIn("1 done now", self.finish("run", echoing([{}, {"interrupted": True}, {}])).out)
        self.assertEqual(list(self.results()), ["000.json"])

    def test_an_output_without_a_loop_is_one_configuration(self):
        job = {key: value for key, value in campaign().items() if key != "for"}
        job["let"]["conf"] = 20
        self.assertRegex(self.command("run", job).err, r"\Ajob.json: /nodes/U: conf.0020: cannot open.*\n\Z")
        for done in (0, 1):
            self.assertIn(f"1 in all, {done} done before", self.finish("run", job, "--set", "/let/conf=8").out)

    def test_a_changed_job_is_refused_before_any_work(self):
        self.finish("run", campaign(), "--set", "/for/conf=8")
        before = self.results()
        for change, phrases in (
            ("/let/kappa=0.11", ["/nodes/M_{q}/kappa: results/0008.json", "had 0.1 where this one has 0.11"]),
            ("/let/masses/c=1", ["0008.json holds results of another job"]),
            ('/tasks/-={"type": "plaquette", "gauge": "U"}', ["/tasks/2: ", "had nothing"]),
            ("/tasks/0/group=p", ['had "plaquette" where this one has "p"']),
        ):
            for first in (8, 12):  # Also if the two loops share no configuration.
                with self.subTest(change, first=first):
                    words = ("--set", change, "--set", f"/for/conf/from={first}")
                    self.assert_refused(self.command("run", campaign(), *words), *phrases)
        self.assertEqual(self.results(), before)

    def test_the_same_job_in_other_words_goes_on(self):
        self.finish("run", campaign(), "--set", "/for/conf=8")
        self.finish("run", campaign(), "--set", "/output=results/other{conf}.json", "--set", "/let/kappa=0.11")
        job = json.loads(json.dumps(campaign(), sort_keys=True).replace('"$kappa"', "1e-1"))
        job["nodes"]["M_{q}"]["csw"] = 0
        job["for"]["conf"] = [8.0, 12]
        self.assertIn("1 done before, and 1 done now", self.finish("run", job).out)

    def test_no_file_is_overwritten(self):
        saving = '/tasks/-={"type": "save_gauge", "gauge": "U", "path": "copy"}'
        for words, phrase in (
            (["--set", "/output=all.json"], "/output: for conf = 12: all.json is also written for conf = 8"),
            (["--set", "/for/conf=[8, 8]"], "has that value twice"),
            (["--set", saving], "/tasks/2/path: for conf = 12: copy is also written for conf = 8"),
            (["--set", "/for/conf=8", "--set", "/output=job.json"], "Move job.json away"),
            (["--report", "report.json"], "leave the option out"),
        ):
            with self.subTest(phrase):
                self.assert_refused(self.command("run", campaign(), *words), phrase)
        without_output = {key: value for key, value in campaign().items() if key != "output"}
        self.assert_refused(self.command("run", without_output), "/output: a loop needs a file")
        self.assertEqual(self.results(), {})

    def test_a_configuration_that_another_run_is_at_is_left_to_it(self):
        (self.folder / "results").mkdir()
        with (self.folder / "results" / ".0012.json.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertIn("2 done now; another run has taken 1", self.finish("run", campaign()).out)
        self.assertIn("2 done before, and 1 done now", self.finish("run", campaign()).out)

    @needs_no_sanitizer
    def test_a_kill_within_any_write_loses_only_its_own_configuration(self):
        job = campaign() | {"output": "{conf}.out.json"}

        def files():
            return {path: untimed(json.loads(path.read_text())["tasks"]) for path in self.folder.glob("*.out.json")}

        self.finish("run", job)
        wanted, survivors = files(), set()
        for call in itertools.count(1):
            for path in wanted:
                path.rename(f"{path}.0123abcd.part")  # as an earlier kill leaves it
            outcome = self.command("run", job, env=mock("failing_disk") | {"TREFOIL_TEST_KILL_AT": str(call)})
            if outcome.status == 0:
                break
            self.assertEqual(outcome.status, -signal.SIGKILL)
            survivors.add(len(files()))
            # Nothing removes what stays beside a finished file, so it is gone before the new one is begun.
            self.assertEqual([len(list(self.folder.glob(f"{path.name}*"))) for path in wanted], [1, 1, 1])
            self.assertIn(f"{len(files())} done before", self.finish("run", job).out)
            self.assertEqual(files(), wanted)
            self.assertEqual(list(self.folder.glob("*.part")), [])
        self.assertEqual(survivors, {0, 1, 2})


if __name__ == "__main__":
    unittest.main()
