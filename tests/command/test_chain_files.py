"""No run destroys the configurations, the history or the checkpoint of another chain, or its own input."""

import json
import shutil
import unittest

from chain_support import ChainFolderTest, glue_chain, saving
from support import BACKEND, DATA, SAMPLES, TEST_PLUGINS, needs_mpi

SAMPLE_JOB = json.loads((SAMPLES / "job.json").read_text())
CHAIN_FILES = ("conf.0002", "nersc.0003", "chain.ildg", "chain.ildg.previous", "chain.ildg.jsonl")


def first_chain():
    return glue_chain(measurements=[saving("conf"), saving("nersc", every=3, format="nersc")])


def writing(task, path):
    """A job of one of the sample job's tasks."""
    return SAMPLE_JOB | {"tasks": [SAMPLE_JOB["tasks"][task] | {"path": path}]}


class OtherChains(ChainFolderTest):
    def test_a_new_chain_from_a_checkpoint_is_refused_until_its_numbers_differ(self):
        self.succeed(glue_chain())
        for start in "chain.ildg", "conf.0002":
            job = glue_chain(seed=2, checkpoint="second.ildg")
            job["nodes"]["U"] = {"type": "gauge_file", "path": start}
            self.assert_kept_out(job, "/tasks/1/measurements/0/task/path", "conf.0002", "`first_trajectory` beyond 6")
        before = self.files()
        self.succeed(job, "--set", "/tasks/1/first_trajectory=7")
        self.assertLessEqual(before.items(), self.files().items())
        self.assertEqual(self.names("conf*"), [f"conf.{n:04}" for n in range(2, 13, 2)])

    def test_other_starting_links_make_another_chain(self):
        for name, start in ("cold", "cold"), ("hot", "hot"):
            job = glue_chain()
            job["nodes"]["U"]["start"] = start
            self.succeed(job | {"tasks": [{"type": "save_gauge", "gauge": "U", "path": name}]})
        for files in {}, {"history": "lines", "measurements": []}:
            job = glue_chain(checkpoint=None, **files)
            job["nodes"]["U"] = {"type": "gauge_file", "path": "start"}
            shutil.copy(self.folder / "cold", self.folder / "start")
            self.succeed(job)
            shutil.copy(self.folder / "hot", self.folder / "start")
            self.assert_kept_out(job, "of the chain")

    def test_a_chain_without_a_checkpoint_leaves_the_history_of_one_that_has(self):
        self.succeed(glue_chain())
        for start in "cold", "hot":
            job = glue_chain(checkpoint=None, history="chain.ildg.jsonl", trajectories=1)
            job["nodes"]["U"]["start"] = start
            self.assert_kept_out(job, "/tasks/1/history", "would destroy the history")
        self.assertEqual(self.chain(glue_chain(trajectories=7))["resumed_after"], 6)

    def test_a_branch_from_a_copied_checkpoint_leaves_the_history(self):
        self.succeed(glue_chain(trajectories=4, checkpoint_every=4))
        shutil.copy(self.folder / "chain.ildg", self.folder / "branch")
        self.succeed(glue_chain(trajectories=8, checkpoint_every=4))
        branch = glue_chain(checkpoint="branch", checkpoint_every=4, history="chain.ildg.jsonl", length=0.5)
        self.assert_kept_out(branch, "would destroy the history")

    def test_the_field_that_a_later_task_saves_is_kept_from_another_chain_alone(self):
        for seed, trajectories, kept in (1, 2, []), (1, 3, []), (2, 4, ["last.old"]):
            job = glue_chain(seed=seed, trajectories=trajectories, checkpoint=None, measurements=[])
            job["tasks"].append(saving("last")["task"])
            self.succeed(job)
            self.assertEqual(self.names("last.*"), kept)

    def test_another_codes_field_is_kept_under_any_name(self):
        foreign = (DATA / "hmc_4x4x4x4_f64.ildg").read_bytes()
        (self.folder / "conf.save").write_bytes(foreign)
        job = self.write_job(glue_chain() | {"tasks": [saving("conf.save")["task"]]})
        self.assert_refused(self.trefoil("run", job, "--report", "conf.save"), "conf.save")
        self.assertEqual(self.trefoil("run", job, "--backend", BACKEND).status, 0)
        self.assertEqual((self.folder / "conf.save.old").read_bytes(), foreign)

    def test_a_converted_configuration_states_its_trajectory(self):
        self.succeed(glue_chain())
        for _ in range(2):
            self.assertEqual(self.trefoil("convert", "conf.0004", "copy.nersc", "--backend", BACKEND).status, 0)
        self.assertIn(b"\nSEQUENCE_NUMBER = 4\n", (self.folder / "copy.nersc").read_bytes())
        self.assertEqual(self.names("copy*"), ["copy.nersc"])

    def test_no_writer_replaces_a_file_of_a_chain(self):
        self.succeed(first_chain())
        (self.folder / "plain.json").write_text(json.dumps(writing(1, "out")))
        before = self.files()
        for name in CHAIN_FILES:
            links = [self.folder / link for link in ("link.html", "link.0002", "link.partial")]
            for link in links:
                link.symlink_to(name)
            with self.subTest(name):
                for task in 1, 3, 4, 6:
                    self.assert_kept_out(writing(task, name), "would destroy")
                self.assert_kept_out(writing(2, "link.html"), "would destroy")
                self.assert_kept_out(glue_chain(checkpoint=None, seed=2, measurements=[saving("link")]), "link.0002")
                self.assert_kept_out(glue_chain(checkpoint=None, seed=2, measurements=[], history=name), name)
                self.assert_kept_out(glue_chain(seed=2, measurements=[], checkpoint=name), name)
                for words in (
                    ("run", "plain.json", "--report", name),
                    ("run", "plain.json", "--report", "link"),
                    ("convert", "conf.0004", name),
                    ("plot", SAMPLES / "report.json", "-o", "link.html"),
                    ("tune", "plain.json", "-o", name),
                ):
                    self.assert_refused(self.trefoil(*words), "would destroy")
            for link in links:
                link.unlink()
        self.assertEqual(self.files(), before)

    def test_a_derived_name_may_not_be_a_file_of_the_job(self):
        self.succeed(glue_chain() | {"tasks": [{"type": "save_gauge", "gauge": "U", "path": "start"}]})
        for name in "conf.0004", "chain.ildg.previous":
            shutil.copy(self.folder / "start", self.folder / name)
            job = glue_chain()
            job["nodes"]["U"] = {"type": "gauge_file", "path": name}
            self.assert_kept_out(job, name, "/nodes/U/path")
            (self.folder / name).unlink()
        self.assert_kept_out(glue_chain(checkpoint="./conf.0006"), "conf.0006", "/tasks/1/checkpoint")
        self.assert_refused(self.trefoil("run", self.write_job(glue_chain()), "--report", "conf.0002"), "--report")

    def test_a_failed_field_takes_another_name_than_a_file_of_the_job_or_of_a_chain(self):
        self.succeed(glue_chain(checkpoint="failed.1.ildg"))
        shutil.copy(SAMPLES / "gauge.ildg", self.folder / "failed.1-2.ildg")
        before = self.files()
        job = glue_chain(checkpoint=None, measurements=[], beta=1e300)
        job["nodes"]["U"] = {"type": "gauge_file", "path": "failed.1-2.ildg"}
        outcome = self.run_job(job)
        self.assertEqual(outcome.status, 3, outcome.err)
        self.assertTrue(outcome.report["tasks"][1]["failed_field"].endswith("failed.1-3.ildg"))
        self.assertLessEqual(before.items(), self.files().items())

    def test_a_checkpoint_under_the_name_of_the_previous_one_is_kept(self):
        self.succeed(glue_chain(checkpoint="chain.ildg.previous", measurements=[]))
        other = self.files()["chain.ildg.previous"]
        self.assertIn("is kept as", self.run_job(glue_chain(seed=2)).err)
        self.assertEqual(self.files()["chain.ildg.previous.old"], other)

    @needs_mpi
    def test_all_ranks_refuse_and_keep_together(self):
        self.succeed(first_chain(), ranks=2)
        self.assert_kept_out(glue_chain(seed=2, checkpoint="second"), "conf.0002", ranks=2)
        self.assert_kept_out(glue_chain(checkpoint=None, history="chain.ildg.jsonl"), "history of", ranks=2)
        self.assert_kept_out(glue_chain() | {"tasks": [saving("nersc.0003")["task"]]}, "would destroy", ranks=2)
        old = self.files()["conf.0002"]
        self.succeed(glue_chain(checkpoint=None, steps=11), ranks=2)
        self.assertEqual(self.files()["conf.0002.old"], old)


class FilesThatStateNoChain(ChainFolderTest):
    def setUp(self):
        super().setUp()
        for sample, name in ("gauge.ildg", "conf.0002"), ("gauge.nersc", "conf.0004"):
            shutil.copy(SAMPLES / sample, self.folder / name)
        self.old = self.files()

    def assert_kept(self):
        self.assertEqual({name: self.files()[name + ".old"] for name in self.old}, self.old)

    def test_a_chain_that_cannot_have_written_them_is_refused(self):
        self.assert_kept_out(glue_chain(), "conf.0002", "some other run")

    def test_a_chain_that_may_have_written_them_keeps_them(self):
        self.assertIn("is kept as", self.run_job(glue_chain(checkpoint=None)).err)
        self.assert_kept()

    def test_save_gauge_keeps_them_and_other_writers_are_refused(self):
        self.assert_kept_out(writing(4, "conf.0002"), "may be a chain's configuration")
        for _ in range(2):
            self.succeed(writing(1, "conf.0002"))
            self.succeed(writing(2, "conf.0004"))
        self.assert_kept()
        self.assertEqual(len(self.files()), 4)

    def test_their_history_is_left_to_its_checkpoint_or_else_kept(self):
        for name in "checkpoint.ildg", "history.jsonl":
            shutil.copy(SAMPLES / name, self.folder)
        job = glue_chain(checkpoint=None, history="history.jsonl", measurements=[])
        self.assert_kept_out(job, "the history of the checkpoint")
        self.assert_kept_out(writing(1, "checkpoint.ildg"), "a checkpoint of a chain")
        (self.folder / "checkpoint.ildg").unlink()
        self.succeed(job)
        self.assertEqual(self.files()["history.jsonl.old"], (SAMPLES / "history.jsonl").read_bytes())

    def test_their_checkpoint_of_a_plugins_term_that_names_another_node_resumes(self):
        shutil.copy(DATA / "plugin_term" / "checkpoint.ildg", self.folder)
        job = json.loads((DATA / "plugin_term" / "job.json").read_text())
        for count in 2, 3:
            report = self.chain(job, *TEST_PLUGINS, "--set", f"/tasks/0/trajectories={count}")
            self.assertEqual(report["resumed_after"], count - 1)


class TheSameJob(ChainFolderTest):
    def test_a_second_run_leaves_the_same_files(self):
        propagator = {"every": 3, "task": SAMPLE_JOB["tasks"][4] | {"solver": {"type": "cg"}}}
        for files in {"checkpoint": None, "history": "lines"}, {}:
            job = glue_chain(measurements=[saving("conf"), propagator], **files)
            job["nodes"] |= {name: SAMPLE_JOB["nodes"][name] for name in ("M", "noise")}
            job["nodes"]["noise"] = job["nodes"]["noise"] | {"seed_from": "U"}
            job["tasks"] += [propagator["task"] | {"path": "last.0006"}, saving("final.0006")["task"]]
            self.succeed(job)
            names = self.names("*")
            outcome = self.run_job(job, "--quiet")
            self.assertEqual((outcome.status, outcome.err, self.names("*")), (0, "", names))

    def test_what_another_integrator_makes_anew_is_kept(self):
        self.succeed(glue_chain(checkpoint=None, history="lines"))
        before = self.files()
        self.succeed(glue_chain(checkpoint=None, history="lines", steps=11))
        self.assertEqual({name: self.files()[name + ".old"] for name in before}, before)

    def test_a_killed_chain_goes_on_with_another_integrator(self):
        process = self.start(glue_chain(trajectories=10**6, checkpoint_every=10**6), "conf.0004")
        process.kill()
        process.wait()
        task = self.chain(glue_chain(steps=11, checkpoint_every=10**6))
        self.assertEqual((task["resumed_after"], len(task["history"])), (0, 6))
        self.assertEqual(self.names(".*") + self.names("chain.*old"), [])

    def test_an_old_copy_of_the_checkpoint_keeps_the_lines_that_it_cuts(self):
        self.succeed(glue_chain(trajectories=2))
        shutil.copy(self.folder / "chain.ildg", self.folder / "fork")
        self.succeed(glue_chain())
        for name in "chain.ildg", "chain.ildg.previous":
            (self.folder / name).unlink()
        whole = self.files()["chain.ildg.jsonl"]
        self.assertEqual(
            len(self.chain(glue_chain(checkpoint="fork", history="chain.ildg.jsonl", steps=11))["history"]), 6
        )
        self.assertEqual(self.files()["chain.ildg.jsonl.old"], whole)

    def assert_duplicates_touch_nothing(self, job, awaited, ranks=1):
        job["tasks"].insert(0, saving("early")["task"])
        process = self.start(job, awaited)
        with self.paused(process):
            before = self.stamps()
            for words in (
                ("run", "--report", "report.json"),
                ("run", "--report", "other.json", "--set", "/tasks/2/history=other", "--set", "/tasks/0/path=late"),
                ("check", "--set", "/tasks/0/path=late"),
            ):
                outcome = self.trefoil(words[0], "job.json", "--backend", BACKEND, *words[1:], ranks=ranks)
                self.assert_refused(outcome, "in use by another run")
            self.assertEqual(self.stamps(), before)

    def test_a_duplicate_of_a_running_chain_touches_nothing(self):
        self.assert_duplicates_touch_nothing(glue_chain(trajectories=10**6, measurements=[]), "chain.ildg.previous")

    def test_nor_does_one_of_a_chain_without_a_checkpoint(self):
        self.assert_duplicates_touch_nothing(glue_chain(trajectories=10**6, checkpoint=None), "conf.0002")

    def test_nor_does_one_of_a_job_that_has_not_reached_its_chain(self):
        job = glue_chain()
        job["tasks"][0] = {"type": "heatbath", "gauge": "U", "beta": 5, "sweeps": 10**6}
        self.assert_duplicates_touch_nothing(job, "report.json.partial")

    def test_nor_does_one_of_a_job_without_a_chain(self):
        heatbath = {"type": "heatbath", "gauge": "U", "beta": 5, "sweeps": 10**6}
        self.start(glue_chain() | {"tasks": [saving("early")["task"], heatbath]}, "report.json.partial")
        before = self.stamps()
        for words in ("run",), ("check",), ("run", "--report", "report.json", "--set", "/tasks/0/path=late"):
            self.assert_refused(self.trefoil(*words, "job.json", "--backend", BACKEND), "in use by another run")
        self.assertEqual(self.stamps(), before)

    @needs_mpi
    def test_nor_does_one_on_two_ranks(self):
        self.assert_duplicates_touch_nothing(glue_chain(trajectories=10**6), "conf.0002", ranks=2)


if __name__ == "__main__":
    unittest.main()
