"""Gauge fields that follow another: in measurements, files, forces and chains."""

import copy
import json
import unittest

from chain_support import ChainFolderTest
from support import BACKEND, TEST_PLUGINS, needs_mpi

THIN = {"type": "gauge_start", "lattice": [4, 2, 2, 4], "start": "hot", "seed": 1}
STOUT = {"type": "stout", "gauge": "U", "rho": 0.1, "steps": 2}
CLOVER = {"type": "twisted_clover", "gauge": "V", "kappa": 0.11, "mu": 0.2, "csw": 1}
DOUBLET = {"type": "twisted_clover_doublet", "gauge": "V", "kappa": 0.11, "mubar": 0.3, "epsbar": 0.1, "csw": 1}
CG = {"type": "cg", "tolerance": 1e-12}
SWEEP = {"type": "heatbath", "gauge": "U", "beta": 5.6, "sweeps": 1}


def job_of(*tasks, **nodes):
    return copy.deepcopy({"version": 1, "nodes": {"U": THIN, "V": STOUT} | nodes, "tasks": list(tasks)})


def plaquette(gauge):
    return {"type": "plaquette", "gauge": gauge}


def chain_job(terms=("glue", "quarks"), steps=6, **keys):
    """Of these terms: glue is on the thin links, and all others are on the smeared ones."""
    known = {
        "glue": {"type": "gauge_action", "beta": 5.0},
        "fat glue": {"type": "gauge_action", "beta": 0.5, "gauge": "V"},
        "quarks": {"type": "determinant", "operator": "M", "solver": CG},
        "heavy": {"type": "rational", "approximation": "R", "solver": CG},
        "correction": {"type": "rational_correction", "approximation": "R", "solver": CG},
    }
    level = {"integrator": "omelyan2", "steps": steps, "terms": list(terms)}
    task = {"type": "hmc", "gauge": "U", "seed": 1, "trajectories": 1, "length": 0.5, "levels": [level]} | keys
    approximation = {"type": "zolotarev", "operator": DOUBLET, "interval": [0.01, 6], "degree": 6}
    return job_of(task, M=CLOVER, R=approximation, **{name: known[name] for name in terms})


class DerivedLinks(ChainFolderTest):
    def test_measurements_and_files_see_the_links_of_the_moment(self):
        pion = {"type": "pion_correlator", "operator": "M", "solver": CG}
        save = {"type": "save_gauge", "gauge": "V", "path": "smeared.ildg"}
        job = job_of(plaquette("V"), pion, SWEEP, plaquette("V"), pion, save, M=CLOVER)
        before, _, _, after, followed, _ = self.succeed(job)["tasks"]
        self.assertGreater(after["plaquette"], before["plaquette"] + 0.1)
        job = job_of(plaquette("V"), pion, M=CLOVER, V={"type": "gauge_file", "path": "smeared.ildg"})
        read, direct = self.succeed(job)["tasks"]
        self.assert_close([read["plaquette"]], [after["plaquette"]], 1e-14)
        self.assert_close(direct["correlator"], followed["correlator"], 1e-10)

    def test_links_are_derived_only_when_they_are_read_after_a_change(self):
        copied = {"type": "toy_gauge", "gauge": "U"}
        job = job_of(SWEEP, plaquette("V"), plaquette("V"), SWEEP, SWEEP, plaquette("V"), SWEEP, V=copied, M=CLOVER)
        self.assertEqual(self.succeed(job, *TEST_PLUGINS)["nodes"]["/nodes/V"]["derivations"], 2)

    def test_a_chain_of_fields_is_one_field_with_all_their_steps(self):
        force = {"type": "force", "gauge": "U", "term": {"type": "gauge_action", "beta": 6, "gauge": "V"}}
        half = STOUT | {"steps": 1}
        whole, chained = (self.chain(job_of(force, V=node)) for node in (STOUT, half | {"gauge": half}))
        for key in "action", "force_rms", "force_max":
            self.assertEqual(chained[key], whole[key])

    def test_the_memory_of_smearing_is_predicted(self):
        report = self.succeed(job_of(plaquette("V"), U=THIN | {"lattice": [8, 8, 8, 8]}))
        self.assert_close([report["memory"]["least_bytes"]], [report["memory"]["peak_bytes"]], 0.02)

    def test_check_refuses_a_task_that_would_change_derived_links(self):
        force = {"type": "force", "term": {"type": "gauge_action", "beta": 6}, "check": True}
        for task in SWEEP, force, chain_job(["glue"])["tasks"][0]:
            self.write_job(job_of(task | {"gauge": "V"}, glue=force["term"]))
            outcome = self.trefoil("check", "job.json", "--backend", BACKEND)
            self.assert_refused(outcome, "/tasks/0/gauge: /nodes/V follows another gauge field")

    def test_check_refuses_a_force_that_cannot_reach_the_links_of_the_task(self):
        for changes, phrase in (
            ({"V": {"type": "toy_gauge_without_force", "gauge": "U"}}, "/nodes/V: a term with a force is built on"),
            ({"V": STOUT | {"gauge": THIN}}, "terms/1: this term is built on another gauge field"),
        ):
            job = chain_job()
            job["nodes"] |= changes
            self.write_job(job)
            self.assert_refused(self.trefoil("check", "job.json", "--backend", BACKEND, *TEST_PLUGINS), phrase)

    def test_a_term_that_does_not_say_that_it_is_on_derived_links_is_refused(self):
        job = chain_job(("glue", "fat glue"))
        job["nodes"]["fat glue"] = {"type": "broken_term", "term": job["nodes"]["fat glue"], "fault": "none"}
        self.assert_refused(self.run_job(job, *TEST_PLUGINS), "built on /nodes/V, and does not say so")

    def test_hmc_is_reversible_and_conserves_energy_to_second_order(self):
        terms = ("glue", "fat glue", "quarks", "heavy", "correction")
        coarse, fine = (self.chain(chain_job(terms, n, reversibility_every=1))["history"][0] for n in (10, 20))
        self.assert_close([coarse["delta_h"] / fine["delta_h"]], [4], 0.1)
        self.assertLess(fine["reversibility"]["links"], 1e-10)

    def test_terms_on_smeared_links_still_check_each_other(self):
        self.assert_refused(self.run_job(chain_job(["glue", "correction"])), "its pole 0 is in 0 of the task's terms")
        self.assert_refused(self.run_job(chain_job(["quarks", "quarks"])), "listed twice")

    @needs_mpi
    def test_two_ranks_take_the_same_trajectory(self):
        one, two = (self.chain(chain_job(), ranks=ranks)["history"][0] for ranks in (1, 2))
        self.assertAlmostEqual(two["delta_h"], one["delta_h"], delta=1e-9)

    def test_a_checkpoint_knows_all_that_a_plugins_term_names(self):
        job = chain_job(("glue", "fat glue"), 2, checkpoint="chain.ildg")
        job["nodes"] |= {"inner": job["nodes"]["fat glue"]}
        job["nodes"]["fat glue"] = {"type": "broken_term", "term": "inner", "fault": "thin"}
        self.succeed(job, *TEST_PLUGINS)
        for change, phrase in ("/nodes/V/rho=0.11", "rho: 0.11"), ("/nodes/inner/beta=1", "`beta` of gauge_action"):
            self.assert_refused(self.run_job(job, *TEST_PLUGINS, "--set", change), "another action", phrase)
        self.assertEqual(self.chain(job, *TEST_PLUGINS, "--set", "/tasks/0/trajectories=2")["resumed_after"], 1)

    def test_a_chain_resumes_only_with_the_same_smearing(self):
        saving = [{"every": 1, "task": {"type": "save_gauge", "gauge": "V", "path": "fat"}}]
        for terms in ["quarks"], ["heavy", "correction"], ["glue", "fat glue"]:
            for path in self.folder.iterdir():
                path.unlink()
            job = chain_job(terms, 2, checkpoint="chain.ildg", measurements=saving, always_accept_first=2)
            self.assertIn(self.chain(job)["chain"].encode(), (self.folder / "fat.0001").read_bytes())
            job["tasks"][0]["trajectories"] = 2
            for node, phrase in (
                (STOUT | {"rho": 0.11}, "`rho` of stout was 0.1, and is now 0.11"),
                (STOUT | {"steps": 3}, "`steps` of stout was 2, and is now 3"),
                (STOUT | {"gauge": STOUT}, "`gauge` of stout was absent, and is now stout("),
            ):
                self.assert_kept_out(job | {"nodes": job["nodes"] | {"V": node}}, "another action", phrase)
            unsmeared = json.loads(json.dumps(job).replace('"gauge": "V"', '"gauge": "U"'))
            self.assert_kept_out(unsmeared, "another action")

            renamed = json.loads(json.dumps(job).replace('"V"', '"fat links"'))
            resumed = self.chain(renamed)
            unbroken = self.chain(chain_job(terms, 2, trajectories=2, always_accept_first=2))
            self.assertEqual(resumed["resumed_after"], 1)
            self.assertEqual(resumed["history"][1]["delta_h"], unbroken["history"][1]["delta_h"])


if __name__ == "__main__":
    unittest.main()
