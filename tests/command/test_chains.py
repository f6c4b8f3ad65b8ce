"""Chains as people run them: numbered on, stopped, retuned and resumed."""

import json
import re
import shutil
import signal
import subprocess
import sys
import unittest

from chain_support import ChainFolderTest, glue_chain, saving
from lattice_files import payloads
from support import BACKEND, COMMAND, SAMPLES, needs_mpi, needs_no_sanitizer, untimed
from test_hmc import chain, column, level, with_multigrid

# The second chain starts after the first and, with its longer trajectories, ends after it.
THREADED_HOST = """
import ctypes, os, signal, sys, threading, time
library = ctypes.CDLL(sys.argv[1])
signals, handled = (signal.SIGTERM, signal.SIGUSR1, signal.SIGXCPU), []
for number in signals:
    signal.signal(number, lambda number, frame: handled.append(number))
threads = []
for name, job in ("first", sys.argv[2]), ("second", sys.argv[3]):
    context = ctypes.c_void_p()
    assert library.trefoil_create(job.encode(), None, ctypes.byref(context)) == 0
    threads.append(threading.Thread(target=library.trefoil_run, args=(context,)))
    threads[-1].start()
    while not os.path.exists(name):
        time.sleep(0.001)
signal.raise_signal(signal.SIGTERM)
for thread in threads:
    thread.join()
for number in signals:
    signal.raise_signal(number)
assert handled == list(signals), handled
"""


class Numbers(ChainFolderTest):
    def test_first_trajectory_continues_a_chain_from_one_of_its_fields(self):
        whole = self.chain(glue_chain())["history"]
        job = glue_chain(first_trajectory=3, trajectories=2, checkpoint="later", measurements=[saving("again")])
        job["nodes"]["U"] = {"type": "gauge_file", "path": "conf.0002"}
        self.succeed(job)
        job["tasks"][1]["trajectories"] = 4
        task = self.chain(job)
        self.assertEqual((task["resumed_after"], self.names("again*")), (4, ["again.0004", "again.0006"]))
        for key in "trajectory", "plaquette", "delta_h":
            self.assertEqual(column(task["history"], key), column(whole[2:], key))
        job["tasks"][1]["first_trajectory"] = 4
        self.assert_kept_out(job, "first_trajectory 3, not 4")

    def test_always_accept_first_counts_from_the_first_trajectory(self):
        job = glue_chain(beta=1000, steps=1, first_trajectory=101, trajectories=1, always_accept_first=1)
        (entry,) = self.chain(job)["history"]
        self.assertTrue(entry["accepted"] and entry["delta_h"] > 100)

    def test_saved_fields_state_their_action_and_trajectory(self):
        job = glue_chain(measurements=[saving("conf"), saving("nersc", format="nersc")])
        heatbath = {"type": "heatbath", "gauge": "U", "beta": 5, "sweeps": 1}
        job["tasks"] += [saving("final")["task"], heatbath, saving("changed")["task"]]
        name = self.succeed(job)["tasks"][1]["chain"].encode()
        files = self.files()
        for file, trajectory in ("conf.0004", 4), ("nersc.0004", 4), ("chain.ildg", 6), ("final", 6):
            self.assertIn(b"gauge_action(beta: 5.6, c1: 0)", files[file])
            self.assertEqual(
                re.findall(rb"(?:trajectory nr|SEQUENCE_NUMBER) = (\d+)", files[file]), [b"%d" % trajectory]
            )
            self.assertEqual(b"the end of the chain " + name in files[file], file == "final")
            self.assertIn(name, files[file])
        self.assertNotIn(b"gauge_action", files["changed"])

    def test_the_history_records_a_change_of_integrator(self):
        self.succeed(glue_chain(trajectories=1))
        outcome = self.run_job(glue_chain(trajectories=2, steps=7, length=0.5))
        self.assertIn("the integrator changes with trajectory 2", outcome.out)
        lines = map(json.loads, self.files()["chain.ildg.jsonl"].splitlines())
        stated = [(keys["length"], keys["levels"][0]["steps"]) for keys in column(lines, "integrator")]
        self.assertEqual(stated, [(1, 10), (0.5, 7)])


class Actions(ChainFolderTest):
    def changed(self, *levels, **nodes):
        job = chain(*levels, checkpoint="chain")
        for name, keys in nodes.items():
            job["nodes"][name] = job["nodes"].get(name, {}) | keys
        return job

    def test_another_splitting_of_the_same_distribution_goes_on(self):
        self.succeed(self.changed())
        middle = {"type": "determinant_ratio", "operator": "M", "solver": "cg", "rho": 0.3, "rho_denominator": 0.7}
        half = {"type": "gauge_action", "beta": 0.7, "c1": -0.331}
        rest = "det", "ratio", "large", "small", "correction", "glue"
        for done, job in enumerate(
            (
                self.changed(det={"rho": 0.5}, ratio={"rho_denominator": 0.5}),
                self.changed(level(4, "middle", *rest), det={"rho": 0.7}, middle=middle),
                self.changed(R={"interval": [0.004, 7], "degree": 6}, large={"poles": [0, 3]}, small={"poles": [4, 5]}),
                self.changed(level(4, "half", *rest), half=half, glue={"beta": 1.3}, M={"boundary": [0, 0, 0, 1]}),
            ),
            start=1,
        ):
            outcome = self.run_job(job, "--quiet", "--set", f"/tasks/0/trajectories={done + 1}")
            self.assertEqual((outcome.status, outcome.err), (0, ""))
            self.assertEqual(outcome.report["tasks"][0]["resumed_after"], done)

    def test_a_ratio_of_two_operators_cancels_the_heavier_one(self):
        def job(mu, cancelled):
            ratio = {"type": "determinant_ratio", "operator": "M", "operator_denominator": "two", "solver": "cg"}
            made = self.changed(level(1, "det", "masses", "glue"), det={"operator": "one", "rho": 0}, masses=ratio)
            made["nodes"] |= {"one": made["nodes"]["M"] | {"mu": mu}, "two": made["nodes"]["M"] | {"mu": cancelled}}
            return made

        self.succeed(self.changed(level(1, "det", "ratio", "glue")))
        self.assert_kept_out(job(2, 1), "`mu` of twisted_clover was 1, and is now 2")
        self.assertEqual(self.chain(job(2, 2), "--set", "/tasks/0/trajectories=2")["resumed_after"], 1)

    def test_another_distribution_is_refused_by_the_key_that_changed(self):
        self.succeed(self.changed())
        for job, phrase in (
            (self.changed(M={"mu": 0.2}), "`mu` of twisted_clover was 0.1, and is now 0.2."),
            (self.changed(D={"epsbar": 0.1}, R={"degree": 4}), "`epsbar` of twisted_clover_doublet was 0.2"),
            (self.changed(glue={"beta": 2.000001}), "`beta` of gauge_action was 2, and is now 2.000001."),
            (self.changed(glue={"c1": "symanzik"}), "`c1` of gauge_action was -0.331"),
            (self.changed(ratio={"rho": 0.01}), "left `rho` 0 uncancelled, and now leave `rho` 0.01"),
            (self.changed(ratio={"rho_denominator": 0.2}), "`rho_denominator` 0.2"),
            (self.changed(level(1, "det", "ratio", "large", "small", "glue")), "lacks a rational_correction"),
            (self.changed(level(1, "det", "ratio", "glue")), "lacks a rational term"),
        ):
            with self.subTest(phrase):
                self.assert_kept_out(job, phrase)

    def test_without_a_correction_the_interval_is_part_of_the_action(self):
        terms = level(2, "large", "small", "glue")
        self.succeed(self.changed(terms))
        self.succeed(self.changed(terms, large={"poles": [0, 2]}, small={"poles": [3, 3]}))
        self.assert_kept_out(self.changed(terms, R={"interval": [0.004, 6]}), "`interval`", "was [0.005, 6]")

    def test_a_term_that_no_task_uses_gets_a_warning(self):
        job = chain(level(1, "det", "large", "small", "correction", "glue"))
        for tasks, unused in (job["tasks"], 1), ([{"type": "plaquette", "gauge": "U"}], 6), ([], 0):
            for command in "check", "run":
                outcome = self.trefoil(command, self.write_job(job | {"tasks": tasks}), "--backend", BACKEND)
                self.assertEqual((outcome.status, outcome.err.count("no task uses this force term")), (0, unused))
                self.assertEqual("/nodes/ratio:" in outcome.err, unused > 0)

    def test_operators_that_differ_in_kappa_or_csw_get_a_warning(self):
        for key, value in ("kappa", 0.12), ("csw", 0):
            outcome = self.trefoil("check", self.write_job(self.changed(D={key: value})), "--backend", BACKEND)
            self.assertEqual(outcome.status, 0)
            self.assertIn(f"differ in {key}: /nodes/D/{key} is {value} and /nodes/M/{key} is", outcome.err)


class DamagedCheckpoints(ChainFolderTest):
    def flip_a_bit(self, name, record="ildg-binary-data"):
        path = self.folder / name
        contents = bytearray(path.read_bytes())
        data = payloads(path, record)[-1]
        contents[contents.index(data) + len(data) - 1] ^= 1
        path.write_bytes(contents)

    def assert_previous_serves(self, job, damage, **options):
        unbroken = self.chain(job, **options)["history"]
        damage("chain.ildg")
        damaged = self.files()["chain.ildg"]
        checked = self.trefoil("check", "job.json", "--backend", BACKEND, **options)
        outcome = self.run_job(job, **options)
        for result in checked, outcome:
            self.assertEqual((result.status, result.err.count("goes on from")), (0, 1), result.err)
        task = outcome.report["tasks"][-1]
        self.assertEqual((task["resumed_after"], untimed(task["history"])), (len(unbroken) - 1, untimed(unbroken)))
        self.assertIn(damaged, self.files().values())
        self.assertEqual(self.run_job(job).err.count("goes on from"), 0)

    def test_the_previous_checkpoint_replaces_a_damaged_one(self):
        self.assert_previous_serves(glue_chain(), self.flip_a_bit)
        for size in 0, 1000:
            self.assert_previous_serves(glue_chain(), lambda name, size=size: self.cut(name, size))

    def cut(self, name, size):
        (self.folder / name).write_bytes(self.files()[name][:size])

    def test_also_if_only_its_multigrid_vectors_are_damaged(self):
        job = with_multigrid(trajectories=2, checkpoint="chain.ildg")
        self.assert_previous_serves(job, lambda name: self.flip_a_bit(name, "trefoil-field"))

    @needs_mpi
    def test_also_on_two_ranks(self):
        self.assert_previous_serves(glue_chain(), self.flip_a_bit, ranks=2)

    def test_check_and_run_refuse_at_the_start_what_cannot_be_resumed(self):
        job = glue_chain()
        self.succeed(job)
        history = self.folder / "chain.ildg.jsonl"
        shutil.move(history, self.folder / "lines")
        shutil.copy(SAMPLES / "history.jsonl", history)
        self.assert_kept_out(job, "does not lead to the checkpoint's trajectory 6")
        shutil.move(self.folder / "lines", history)
        self.flip_a_bit("chain.ildg")
        self.flip_a_bit("chain.ildg.previous")
        self.assert_kept_out(job, "wrong checksum", "no whole")
        (self.folder / "chain.ildg").unlink()
        self.assert_kept_out(job, "is missing; restore that")


class Stops(ChainFolderTest):
    JOB = glue_chain(trajectories=10**6, checkpoint_every=10**6, measurements=[])

    def assert_stopped(self, report, reason):
        task = report["tasks"][-1]
        self.assertEqual((task["interrupted"], task["stopped_by"], report["complete"]), (True, reason, False))
        resumed = self.chain(self.JOB, "--set", "/tasks/1/trajectories=1")
        self.assertEqual(resumed["resumed_after"], len(task["history"]))

    def test_each_signal_stops_with_a_checkpoint(self):
        for number in signal.SIGUSR1, signal.SIGXCPU:
            for path in self.folder.iterdir():
                path.unlink()
            process = self.start(self.JOB, "chain.ildg")
            process.send_signal(number)
            self.assertEqual(process.wait(), 0)
            self.assert_stopped(json.loads((self.folder / "report.json").read_text()), number.name)

    def test_a_signal_during_an_earlier_task_stops_the_chain_at_its_start(self):
        for number in signal.SIGUSR1, signal.SIGXCPU, signal.SIGTERM:
            for path in self.folder.iterdir():
                path.unlink()
            # The command cannot get past the earlier tasks until their lines have been read from the pipe.
            job = self.JOB | {"tasks": 3000 * self.JOB["tasks"][:1] + self.JOB["tasks"][1:]}
            words = ("run", self.write_job(job), "--backend", BACKEND, "--report", "report.json")
            with subprocess.Popen([COMMAND, *words], cwd=self.folder, stdout=subprocess.PIPE) as process:
                process.stdout.read(1)
                process.send_signal(number)
                process.stdout.read()
            self.assertEqual(process.returncode, -number if number == signal.SIGTERM else 0)
            if number != signal.SIGTERM:
                task = json.loads((self.folder / "report.json").read_text())["tasks"][-1]
                self.assertEqual((task["stopped_by"], task["history"]), (number.name, []))
                self.assertEqual(self.chain(job, "--set", "/tasks/3000/trajectories=1")["resumed_after"], 0)

    def test_the_wall_time_stops_with_a_checkpoint_after_one_trajectory_at_least(self):
        report = self.succeed(self.JOB, "--set", "/tasks/1/wall_time=1e-9")
        self.assertEqual(len(report["tasks"][1]["history"]), 1)
        self.assert_stopped(report, "wall_time")
        self.assertTrue(self.succeed(glue_chain(wall_time=1000))["complete"])

    @needs_mpi
    def test_all_ranks_stop_at_the_same_trajectory(self):
        self.assert_stopped(self.succeed(self.JOB, "--set", "/tasks/1/wall_time=0.5", ranks=2), "wall_time")

    @needs_no_sanitizer
    def test_two_chains_in_threads_give_the_host_its_handlers_back(self):
        jobs = (
            glue_chain(trajectories=10**6, checkpoint=name, measurements=[], steps=steps)
            | {"host": {"backend": BACKEND}}
            for name, steps in (("first", 10), ("second", 3000))
        )
        library = COMMAND.parents[1] / "lib" / "libtrefoil.so"
        words = (sys.executable, "-c", THREADED_HOST, library, *map(json.dumps, jobs))
        subprocess.run(words, cwd=self.folder, check=True, timeout=300)


if __name__ == "__main__":
    unittest.main()
