"""The task hmc: its integrators, the distribution that it samples, and its files."""

import json
import math
import signal
import subprocess
import time
import unittest
from statistics import fmean, stdev
from xml.etree import ElementTree

from support import BACKEND, COMMAND, CommandTest, needs_mpi, untimed

MULTIGRID = {"type": "multigrid", "operator": "M", "levels": [{"block": [2, 2, 2, 2], "vectors": 4}]}


def level(steps, *terms, integrator="omelyan2"):
    return {"integrator": integrator, "steps": steps, "terms": terms}


def chain(*levels, lattice=(2, 2, 2, 4), tolerance=1e-11, **task):
    """By default, with every kind of term."""
    fermion = {"operator": "M", "solver": "solver"}
    doublet = {"approximation": "R", "solver": "cg"}
    nodes = {
        "U": {"type": "gauge_start", "lattice": lattice, "start": "hot"},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.125, "mu": 0.1, "csw": 1},
        "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.125, "mubar": 0.4, "epsbar": 0.2, "csw": 1},
        "R": {"type": "zolotarev", "operator": "D", "interval": [0.005, 6], "degree": 4},
        "cg": {"type": "cg", "tolerance": tolerance},
        "solver": {"type": "cg", "tolerance": tolerance},
        "glue": {"type": "gauge_action", "beta": 2, "c1": "iwasaki"},
        "det": {"type": "determinant", "rho": 0.3} | fermion,
        "ratio": {"type": "determinant_ratio", "rho_denominator": 0.3} | fermion,
        "large": {"type": "rational", "poles": [0, 1]} | doublet,
        "small": {"type": "rational", "poles": [2, 3]} | doublet,
        "correction": {"type": "rational_correction"} | doublet,
    }
    levels = levels or (level(2, "ratio", "small", "correction"), level(1, "det", "large"), level(2, "glue"))
    task = {"type": "hmc", "gauge": "U", "trajectories": 1, "length": 0.5, "levels": levels} | task
    return {"version": 1, "nodes": nodes, "tasks": [task]}


def with_multigrid(**task):
    job = chain(level(2, "ratio", "det"), level(1, "glue"), lattice=(4, 4, 4, 4), **task)
    gcr = {"type": "gcr", "precision": "single", "preconditioner": "mg", "tolerance": 1e-9}
    job["nodes"] |= {"mg": MULTIGRID, "solver": {"type": "chronological", "solver": gcr}}
    return job


def column(history, key):
    return [entry[key] for entry in history]


def binned(values, bins=20):
    """The mean and its standard error."""
    size = len(values) // bins
    means = [fmean(values[n * size : (n + 1) * size]) for n in range(bins)]
    return fmean(means), stdev(means) / math.sqrt(bins)


class ChainTest(CommandTest):
    def history(self, job, *words, **options):
        return self.succeed(job, *words, **options)["tasks"][0]["history"]


class Integration(ChainTest):
    def test_delta_h_falls_with_the_order_of_each_integrator(self):
        for name, order, updates, forces in (
            ("leapfrog", 2, 1, 1),
            ("omelyan2", 2, 2, 2),
            ("omelyan4", 4, 5, 5),
            ("force_gradient", 4, 2, 3),
            ("abadaba", 4, 4, 4),
        ):
            with self.subTest(name):
                runs = []
                for steps in (6, 12):
                    levels = level(steps, "det", "ratio", integrator=name), level(1, "glue", integrator=name)
                    runs += self.history(chain(*levels, length=0.25, tolerance=1e-13))
                self.assertAlmostEqual(math.log2(runs[0]["delta_h"] / runs[1]["delta_h"]), order, delta=0.15)
                shared = name != "abadaba"
                self.assertEqual(runs[0]["terms"]["det"]["forces"], 6 * forces + shared)
                self.assertEqual(runs[0]["terms"]["glue"]["forces"], 6 * updates * forces + shared)

    def test_an_inner_level_takes_its_steps_for_each_link_update(self):
        terms = self.history(chain())[0]["terms"]
        self.assertEqual(
            [terms[name].get("forces") for name in ("ratio", "det", "glue", "correction")], [5, 9, 33, None]
        )

    def test_a_trajectory_is_reversible_and_the_check_leaves_no_trace(self):
        levels = (
            level(1, "ratio", "small", "correction", integrator="force_gradient"),
            level(1, "large", integrator="leapfrog"),
            level(1, "det", integrator="force_gradient"),
            level(1, "glue", integrator="omelyan4"),
        )
        job = chain(*levels, lattice=(4, 4, 4, 4), tolerance=1e-13, always_accept_first=1)
        (checked,) = self.history(job, "--set", "/tasks/0/reversibility_every=1")
        self.assertTrue(0 < checked["reversibility"]["links"] < 1e-10)
        self.assertLess(abs(checked.pop("reversibility")["delta_h"]), 1e-8)
        self.assertEqual(untimed([checked]), untimed(self.history(job)))

    def test_with_guesses_and_multigrid_it_is_reversible_to_the_tolerance(self):
        (checked,) = self.history(with_multigrid(reversibility_every=1))
        self.assertTrue(0 < checked["reversibility"]["links"] < 1e-8, checked["reversibility"])

    def test_the_check_notices_a_trajectory_that_is_not_reversible(self):
        job = chain(level(4, "det", "glue"), reversibility_every=1)
        job["nodes"]["solver"] = {"type": "chronological", "solver": {"type": "cg", "tolerance": 1e-3}}
        self.assertGreater(self.history(job)[0]["reversibility"]["links"], 1e-6)

    def test_the_reference_backend_has_the_same_trajectory(self):
        job = chain(lattice=(2, 2, 2, 2), always_accept_first=1)
        (got,), (wanted,) = self.history(job), self.history(job, backend="reference")
        self.assertAlmostEqual(got["delta_h"], wanted["delta_h"], delta=1e-7)
        self.assertAlmostEqual(got["plaquette"], wanted["plaquette"], delta=1e-10)

    def test_a_coarse_integrator_samples_what_the_heatbath_does(self):
        job = chain(level(4, "glue", integrator="leapfrog"), lattice=(2, 2, 2, 2), length=0.8, trajectories=4100)
        job["nodes"]["glue"] = {"type": "gauge_action", "beta": 3}
        job["tasks"].append({"type": "heatbath", "gauge": "U", "beta": 3, "sweeps": 2000, "overrelaxation": 1})
        hmc, heatbath = self.succeed(job)["tasks"]
        history = hmc["history"][100:]
        self.assertTrue(0.3 < fmean(column(history, "accepted")) < 0.8)
        for before, after in zip(history, history[1:], strict=False):
            self.assertEqual(after["accepted"], after["plaquette"] != before["plaquette"])
        (got, error), (wanted, other_error) = binned(column(history, "plaquette")), binned(heatbath["plaquettes"])
        self.assertLess(error, 0.002)
        self.assertAlmostEqual(got, wanted, delta=4 * math.hypot(error, other_error))
        mean, error = binned([math.exp(-delta) for delta in column(history, "delta_h")])
        self.assertAlmostEqual(mean, 1, delta=4 * error)

    def test_multigrid_is_shared_and_refreshed_and_gives_the_trajectory_of_cg(self):
        job = with_multigrid(trajectories=2, always_accept_first=2, solver_refreshes=2)
        job["nodes"]["mg"] = MULTIGRID | {"refresh_growth": 100, "refresh_drift": 1}
        report = self.succeed(job)
        self.assertEqual([report["nodes"]["/nodes/mg"][key] for key in ("setups", "refreshes")], [1, 4])
        plain = self.history(job, "--set", '/nodes/solver={"type": "cg"}')
        self.assert_close(column(report["tasks"][0]["history"], "plaquette"), column(plain, "plaquette"), 1e-7)

    def test_multigrid_is_refreshed_after_a_rejection(self):
        job = with_multigrid(trajectories=3, length=1e-5, levels=[level(2, "det", "glue", integrator="leapfrog")])
        job["nodes"]["mg"] = MULTIGRID | {"refresh_growth": 100, "refresh_drift": 1}
        job["nodes"]["glue"]["beta"] = 1e8  # A large delta H, though the links hardly move.
        report = self.succeed(job)
        self.assertEqual(column(report["tasks"][0]["history"], "accepted"), [False] * 3)
        self.assertEqual([report["nodes"]["/nodes/mg"][key] for key in ("setups", "refreshes")], [1, 2])


class Keys(ChainTest):
    def test_measurements_have_their_own_noise_and_files(self):
        pcac = {"type": "pcac", "operator": "M", "solver": "cg", "time": 0}
        save = {"type": "save_gauge", "gauge": "U", "path": "conf"}
        job = chain(level(1, "glue"), trajectories=4, measurements=[{"task": pcac}, {"every": 2, "task": save}])
        job["nodes"]["glue"]["beta"] = 1000
        history = self.history(job)
        self.assertEqual(column(history, "accepted"), [False] * 4)
        self.assertEqual([len(found) for found in column(history, "measurements")], [1, 2, 1, 2])
        self.assertEqual(len({found[0]["mass"] for found in column(history, "measurements")}), 4)
        self.assertEqual(sorted(path.name for path in self.folder.glob("conf*")), ["conf.0002", "conf.0004"])

    def test_a_measurement_may_not_change_the_links(self):
        heatbath = {"type": "heatbath", "gauge": "U", "beta": 1, "sweeps": 1}
        outcome = self.run_job(chain(level(1, "glue"), measurements=[{"task": heatbath}]))
        self.assertEqual(outcome.status, 2)
        self.assertIn("has changed the links", outcome.err)

    def test_an_action_that_is_not_whole_is_refused_or_warned_of(self):
        self.assert_refused(self.run_job(chain(level(1, "large"))), "pole 2 is in 0 of")
        self.assert_refused(self.run_job(chain(), "--set", "/nodes/small/poles=[1, 3]"), "pole 1 is in 2 of")
        self.assert_refused(self.run_job(chain(level(1, "glue"), level(1, "glue"))), "listed twice")
        self.assert_refused(
            self.run_job(chain(level(1, "glue", integrator="leapfrog") | {"lambda": 0.2})), "only omelyan2"
        )
        self.assert_refused(self.run_job(chain(checkpoint="absent/chain")), "/tasks/0/checkpoint", "cannot write")
        self.assertIn("without a rational_correction", self.run_job(chain(level(1, "large", "small"))).err)
        self.assertIn("nothing cancels it", self.run_job(chain(level(1, "ratio"))).err)
        self.assertNotIn("warning", self.run_job(chain()).err)

    def test_a_report_and_a_history_file_are_plotted(self):
        pcac = {"type": "pcac", "operator": "M", "solver": "cg"}
        history = self.history(chain(trajectories=3, history="chain.jsonl", measurements=[{"task": pcac}]))
        with (self.folder / "chain.jsonl").open("a") as file:
            file.write('{"trajectory":4,"plaq')
        for name in ("report.json", "chain.jsonl"):
            self.assertEqual(self.trefoil("plot", name, "-o", "plot.svg").status, 0)
            root = ElementTree.parse(self.folder / "plot.svg").getroot()
            words = " ".join(root.itertext())
            for phrase in (
                "Plaquette",
                "Energy violation",
                "PCAC mass",
                "Largest forces",
                "Time per term",
                "correction",
            ):
                self.assertIn(phrase, words)
            self.assertIn(f"accepted {sum(column(history, 'accepted'))} of 3", words)
            panel = next(group for group in root if "Plaquette" in "".join(group.itertext()))
            heights = [-float(marker.get("cy")) for marker in panel.iterfind(".//{*}circle")]
            ranks = [sorted(range(3), key=values.__getitem__) for values in (heights, column(history, "plaquette"))]
            self.assertEqual(*ranks)


class Checkpoints(ChainTest):
    def lines(self):
        path = self.folder / "chain.jsonl"
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def start(self, job, lines):
        """Returns the process once its history has so many lines."""
        words = ("run", self.write_job(job), "--backend", BACKEND, "--quiet", "--report", "report.json")
        process = subprocess.Popen([COMMAND, *words], cwd=self.folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        while len(self.lines()) < lines:
            self.assertIsNone(process.poll())
            time.sleep(0.001)
        return process

    def assert_resumes(self, job, unbroken):
        self.assertEqual(untimed(self.history(job)), untimed(unbroken))
        self.assertEqual(untimed(list(map(json.loads, self.lines()))), untimed(unbroken))

    def test_a_chain_that_is_killed_again_and_again_has_the_history_of_an_unbroken_one(self):
        job = chain(trajectories=16, measurements=[{"task": {"type": "pcac", "operator": "M", "solver": "solver"}}])
        job["nodes"]["solver"] = {"type": "chronological", "solver": "cg"}
        unbroken = self.history(job)
        job["tasks"][0] |= {"checkpoint": "chain", "checkpoint_every": 2}
        for lines in (0, 1, 2, 5, 6, 8):
            process = self.start(job, lines)
            process.kill()
            process.wait()
        with (self.folder / "chain.jsonl").open("a") as file:
            file.write('{"trajectory":')
        for name in ("chain.0123abcd.part", "chain.jsonl.0123abcd.part", "chain.mine.part"):
            (self.folder / name).touch()
        self.assert_resumes(job, unbroken)
        self.assertEqual([path.name for path in self.folder.glob("chain.*.part")], ["chain.mine.part"])
        self.assert_resumes(job, unbroken)

    def test_a_kill_at_any_step_of_saving_a_checkpoint_loses_nothing(self):
        job = chain(level(1, "glue"), trajectories=3)
        unbroken = self.history(job)
        job["tasks"][0]["checkpoint"] = "chain"
        for count in (1, 2):
            self.succeed(job, "--set", f"/tasks/0/trajectories={count}")
        old, new, history = ((self.folder / name).read_bytes() for name in ("chain.previous", "chain", "chain.jsonl"))
        for step, files in {
            "the previous one is removed": {},
            "it is half copied": {"chain.previous": old[: len(old) // 2]},
            "the new one is half written": {"chain.previous": old, "chain.0123abcd.part": new[: len(new) // 2]},
            "it is whole, and not yet renamed": {"chain.previous": old, "chain.0123abcd.part": new},
        }.items():
            with self.subTest(step):
                for path in self.folder.glob("chain*"):
                    path.unlink()
                for name, contents in (files | {"chain": old, "chain.jsonl": history}).items():
                    (self.folder / name).write_bytes(contents)
                self.assert_resumes(job, unbroken)
                self.assertEqual(list(self.folder.glob("*.part")), [])

    def test_multigrid_resumes_bit_for_bit(self):
        job = with_multigrid(trajectories=4, always_accept_first=1)
        job["nodes"]["mg"] = MULTIGRID | {"refresh_age": 3}
        unbroken = self.history(job)
        job["tasks"][0]["checkpoint"] = "chain"
        for count in (1, 3):
            self.succeed(job, "--set", f"/tasks/0/trajectories={count}")
        self.assert_resumes(job, unbroken)

        job["tasks"][0]["trajectories"] = 5
        outcome = self.run_job(job, "--set", "/nodes/mg/levels/0/vectors=6")
        self.assertEqual(len(outcome.report["tasks"][0]["history"]), 5)
        self.assertIn("start anew", outcome.err)

    def test_sigterm_ends_with_a_checkpoint_and_a_second_run_is_kept_out(self):
        job = chain(trajectories=10**6, checkpoint="chain", checkpoint_every=10**6)
        job["tasks"].append({"type": "plaquette", "gauge": "U"})
        process = self.start(job, 2)
        self.assertIn("in use by another run", self.trefoil("run", "job.json", "--backend", BACKEND).err)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(), 0)
        report = json.loads((self.folder / "report.json").read_text())
        (task,) = report["tasks"]
        self.assertTrue(task["interrupted"] and not report["complete"])

        job["tasks"][0]["trajectories"] = len(task["history"])
        resumed, measured = self.succeed(job)["tasks"]
        self.assertEqual(resumed["resumed_after"], len(task["history"]))
        self.assertEqual(measured["plaquette"], task["history"][-1]["plaquette"])
        self.assertEqual(self.trefoil("info", "chain").status, 0)

    @needs_mpi
    def test_another_grid_and_backend_continue_the_chain(self):
        job = chain(level(2, "det", "ratio"), level(2, "glue"), lattice=(4, 2, 2, 4), trajectories=3)
        unbroken = self.history(job)
        job["tasks"][0]["checkpoint"] = "chain"
        self.succeed(job, "--set", "/tasks/0/trajectories=1", backend="reference")
        self.succeed(job, "--set", "/tasks/0/trajectories=2", "--grid", "2,1,1,2", ranks=4)
        self.assert_close(column(self.history(job), "delta_h"), column(unbroken, "delta_h"), 1e-6)

    def test_a_failed_solve_saves_its_links_and_stays_out_of_the_chain(self):
        job = chain(trajectories=3, always_accept_first=3)
        unbroken = self.history(job)
        job["tasks"][0]["checkpoint"] = "chain"
        self.succeed(job, "--set", "/tasks/0/trajectories=1")
        before = (self.folder / "chain").read_bytes()
        failing = '/nodes/det/solver={"type": "cg", "max_iterations": 2}'
        outcome = self.run_job(job, "--set", failing)
        self.assertEqual(outcome.status, 3)
        for phrase in ("trajectory 2", "force of /nodes/det", "failed.2.ildg"):
            self.assertIn(phrase, outcome.err)
        self.assertEqual(self.trefoil("info", "failed.2.ildg").status, 0)
        self.assertEqual((len(outcome.report["tasks"][0]["history"]), len(self.lines())), (1, 1))
        self.assertEqual((self.folder / "chain").read_bytes(), before)
        self.assert_resumes(job, unbroken)

    def test_files_of_another_chain_are_refused_and_kept(self):
        job = chain(trajectories=2, checkpoint="chain")
        self.succeed(job)
        lines = self.lines()
        for assignment, phrase in {
            "/nodes/M/kappa=0.12": "another action: `kappa` of twisted_clover was 0.125, and is now 0.12.",
            "/tasks/0/seed=5": "the seed 0, not 5",
            "/nodes/U/lattice=[2, 2, 2, 2]": "its lattice is 2x2x2x4",
        }.items():
            self.assert_refused(self.run_job(job, "--set", assignment), phrase, "gauge_file")
        outcome = self.run_job(job, "--set", "/tasks/0/checkpoint=new", "--set", "/tasks/0/history=chain.jsonl")
        self.assertIn("is missing; restore that", outcome.err)
        self.assertEqual(self.lines(), lines)

        (self.folder / "chain.jsonl").write_text(lines[0] + "\n")
        self.assertIn("does not lead to the checkpoint's trajectory 2", self.run_job(job).err)
        self.assertEqual(self.lines(), lines[:1])
        (self.folder / "chain.jsonl").unlink()
        self.assertEqual(column(self.history(job, "--set", "/tasks/0/trajectories=3"), "trajectory"), [2, 3])


if __name__ == "__main__":
    unittest.main()
