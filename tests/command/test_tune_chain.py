"""trefoil tune on an HMC. What it chooses depends on timings, so the tests ask for what holds for any choice."""

import json
import math

from chain_support import ChainFolderTest, saving
from support import BACKEND, needs_mpi, pion_job

PATIENT_CG = {"type": "cg", "max_iterations": 77777}


def level(integrator, steps, *terms, **keys):
    return {"integrator": integrator, "steps": steps, "terms": list(terms)} | keys


def quenched(*levels, lattice=(4, 4, 4, 4), **keys):
    nodes = {
        "U": {"type": "gauge_start", "lattice": list(lattice), "start": "cold"},
        "glue": {"type": "gauge_action", "beta": 5.6},
    }
    chain = {"type": "hmc", "gauge": "U", "seed": 1, "trajectories": 60, "levels": list(levels)} | keys
    return {
        "version": 1,
        "nodes": nodes,
        "tasks": [{"type": "heatbath", "gauge": "U", "beta": 5.6, "sweeps": 20}, chain],
    }


def oversplit():
    """Heavy quarks in far more terms than they need."""
    solving = {"solver": "cg", "force_tolerance": 1e-6, "action_tolerance": 1e-8}
    ratio = {"type": "determinant_ratio", "operator": "M"} | solving
    terms = {
        "ratio3": ratio | {"rho_denominator": 0.005, "solver": PATIENT_CG, "heatbath_solver": PATIENT_CG},
        "ratio2": ratio | {"rho": 0.005, "rho_denominator": 0.01, "heatbath_solver": "cg"},
        "ratio1": ratio | {"rho": 0.01, "rho_denominator": 0.02, "force_tolerance": 1e-7},
        "det": {"type": "determinant", "operator": "M", "rho": 0.02} | solving,
        "correction": {"type": "rational_correction", "approximation": "R", "solver": "cg", "action_tolerance": 1e-6},
    } | {f"pole{n}": {"type": "rational", "approximation": "R", "poles": [n, n]} | solving for n in range(3)}
    terms["pole2"]["force_tolerance"] = 1e-7
    job = quenched(level("leapfrog", 8, *terms), level("leapfrog", 2, "glue"), lattice=(2, 2, 4, 4))
    job["tasks"][1] |= {"trajectories": 2, "always_accept_first": 2, "spectrum_every": 0, "checkpoint": "chain.ildg"}
    job["tasks"][1]["measurements"] = [saving("conf", every=1)]
    job["nodes"] |= terms | {
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.1, "mu": 0.3, "csw": 0},
        "D": {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.1, "mubar": 0.5, "epsbar": 0.2, "csw": 0},
        "R": {"type": "zolotarev", "operator": "D", "interval": [0.1, 4], "degree": 3},
        "cg": {"type": "cg"},
    }
    return job


def rms(history):
    return math.sqrt(sum(entry["delta_h"] ** 2 for entry in history) / len(history))


class TuneChain(ChainFolderTest):
    def attempt(self, job, *words, **options):
        return self.trefoil("tune", self.write_job(job), "--backend", BACKEND, *words, **options)

    def tune(self, job, *words, **options):
        """Returns the outcome with its report, and the new job."""
        outcome = self.attempt(job, "--report", "tuning.json", *words, **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        outcome.report = json.loads((self.folder / "tuning.json").read_text())
        return outcome, json.loads((self.folder / "job.tuned.json").read_text())

    def tune_away(self, job, *names, acceptance):
        """Those terms have to go. A hiccup of the machine can hide that gain, so the tuner gets several attempts."""
        for _ in range(6):
            outcome, tuned = self.tune(job, "--acceptance", acceptance)
            if tuned["nodes"].keys().isdisjoint(names) and len(tuned["nodes"]) < len(job["nodes"]):
                return outcome, tuned
        self.fail(outcome.out)

    def test_the_model_alone_predicts_the_energy_error(self):
        # 60 trajectories give the rms to 9%, and the model states 35% of its own.
        for own in level("leapfrog", 16, "glue"), level("omelyan2", 8, "glue", **{"lambda": 0.17}):
            with self.subTest(own["integrator"]):
                outcome, untried = self.tune(quenched(own), "--seconds", 1e-6)
                self.assertIn("keeps its integrator", outcome.err)
                self.assertEqual(untried, quenched(own))
                ratio = outcome.report["given"]["rms_delta_h"] / rms(self.chain(quenched(own))["history"])
                self.assertAlmostEqual(ratio, 1, delta=0.35)

    def test_the_model_counts_the_forces_that_the_integrator_takes(self):
        for schemes in ("force_gradient", "leapfrog", "force_gradient"), ("abadaba", "omelyan2", "abadaba"):
            with self.subTest(schemes):
                job = quenched(*(level(scheme, 2, f"part{n}") for n, scheme in enumerate(schemes)), trajectories=1)
                del job["nodes"]["glue"]
                job["nodes"] |= {f"part{n}": {"type": "gauge_action", "beta": 5.6 / 3} for n in range(3)}
                predicted = self.tune(job, "--seconds", 1e-6)[0].report["given"]["terms"]
                for name, term in self.chain(job)["history"][0]["terms"].items():
                    self.assertEqual(predicted[name]["forces"], term["forces"])

    def test_the_tuned_chain_has_the_wanted_acceptance_with_fewer_forces(self):
        outcome, tuned = self.tune(quenched(level("leapfrog", 80, "glue")), "--acceptance", 0.9)
        self.assertGreaterEqual(outcome.report["tuned"]["acceptance"], 0.9)
        self.assertLessEqual(outcome.report["tuned"]["rms_uncertainty"], 0.08)
        fewest_tried = min(trial["steps"] for trial in outcome.report["trials"])
        self.assertGreaterEqual(tuned["tasks"][1]["levels"][0]["steps"], fewest_tried)
        history = self.chain(tuned)["history"]
        self.assertAlmostEqual(rms(history) / outcome.report["tuned"]["rms_delta_h"], 1, delta=0.45)
        if outcome.report["gain"] > outcome.report["timing_noise"]:
            self.assertLess(history[0]["terms"]["glue"]["forces"], 40)
        else:  # On a busy machine it keeps the job's scheme, and only takes fewer steps.
            (kept,) = tuned["tasks"][1]["levels"]
            self.assertEqual(kept["integrator"], "leapfrog")
            self.assertLess(kept["steps"], 40)

        outcome, again = self.tune(tuned, "--acceptance", 0.9)
        within_noise = outcome.report["gain"] <= outcome.report["timing_noise"]
        self.assertEqual("within the timing noise" in outcome.out, within_noise)
        if within_noise:
            again["tasks"][1]["levels"][0]["steps"] = tuned["tasks"][1]["levels"][0]["steps"]
            self.assertEqual(again, tuned)

    def test_a_new_splitting_continues_the_chain_whose_files_stay_untouched(self):
        job = oversplit()
        self.succeed(job)
        before = self.files(), {name: stamp for name, stamp in self.stamps().items() if not name.endswith(".json")}
        outcome, tuned = self.tune_away(job, "ratio3", acceptance=0.9)
        self.assertIn("resuming from", outcome.out)
        self.assertEqual((self.files(), {name: self.stamps()[name] for name in before[1]}), before)
        self.assert_refused(self.attempt(job, "-o", "chain.ildg"), "chain.ildg")

        self.assertEqual([tuned["nodes"]["ratio2"][key] for key in ("solver", "heatbath_solver")], [PATIENT_CG, "cg"])
        self.assertEqual(tuned["nodes"]["ratio1"], job["nodes"]["ratio1"])  # No other term has its tolerance.
        self.assertEqual(tuned["nodes"]["pole2"], job["nodes"]["pole2"])
        for name, node in tuned["nodes"].items():
            if name not in ("ratio1", "pole2") and node["type"] in ("determinant", "determinant_ratio", "rational"):
                self.assertEqual((node["force_tolerance"], node["action_tolerance"]), (1e-6, 1e-8))
        tuned["tasks"][1]["trajectories"] = 3
        resumed = self.run_job(tuned, "--quiet")
        self.assertEqual((resumed.status, resumed.err), (0, ""))
        self.assertEqual(resumed.report["tasks"][1]["resumed_after"], 2)

    def test_equal_flavours_are_joined_side_by_side_and_leave_no_empty_level(self):
        source = oversplit()["nodes"]
        rungs = [
            source["ratio2"] | {"rho": 0, "rho_denominator": 0.005},
            source["ratio2"],
            source["det"] | {"rho": 0.01},
        ]
        terms = {f"{flavour}{n}": node for flavour in "ab" for n, node in enumerate(rungs)}
        job = quenched(level("leapfrog", 8, *terms), level("leapfrog", 2, "glue"), lattice=(2, 2, 4, 4), trajectories=1)
        job["nodes"] |= terms | {name: source[name] for name in ("M", "cg")}
        self.succeed(self.tune_away(job, "a0", "a1", "b0", "b1", acceptance=0.8)[1])

    @needs_mpi
    def test_two_ranks_tune_an_inline_term_on_smeared_links(self):
        smeared = {"type": "gauge_action", "gauge": "V", "beta": 0.1}
        job = quenched(level("leapfrog", 60, "glue", smeared), lattice=(2, 2, 4, 4), trajectories=1)
        job["nodes"]["V"] = {"type": "stout", "gauge": "U", "rho": 0.1, "steps": 1}
        alone = self.tune(job, "--seconds", 1e-6)[0].report
        outcome, tuned = self.tune(job, ranks=2)
        self.assert_close([outcome.report["given"]["rms_delta_h"]], [alone["given"]["rms_delta_h"]], 1e-2)
        self.assertIn(smeared, [term for own in tuned["tasks"][1]["levels"] for term in own["terms"]])
        self.assertLess(tuned["tasks"][1]["levels"][0]["steps"], 30)
        self.succeed(tuned)

    def test_what_cannot_be_tuned_is_refused(self):
        job = quenched(level("leapfrog", 10, "glue"))
        self.assert_refused(self.attempt(job, "--acceptance", 80), "--acceptance")
        self.assert_refused(self.attempt(job, "--acceptance", 0.9, "--solves", 12), "one at a time")
        self.assert_refused(self.attempt(job, "--solves", 12), "no node of type multigrid")
        self.assert_refused(self.attempt(job, "--acceptance", "nan"), "--acceptance")
        self.assert_refused(self.attempt(pion_job(), "--acceptance", 0.9), "no hmc task")
        del job["tasks"][0]
        for start in "cold", "hot":
            job["nodes"]["U"]["start"] = start
            self.assert_refused(self.attempt(job), "not thermalised", "`checkpoint`")
        self.assertEqual(self.names("*.tuned.json"), [])
