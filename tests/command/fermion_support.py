"""Small jobs with staggered quarks, domain walls and open boundaries, and the values that they have to give."""

import copy
import json
import math
import os
import statistics
import unittest
from pathlib import Path

from chain_support import ChainFolderTest
from lattice_files import payloads, sites, unpack
from support import BACKEND, DATA, EXAMPLES

VALUES = json.loads((DATA / "fermion_values.json").read_text())
CASES, OUTSIDE = VALUES["cases"], VALUES["outside"]
PUBLIC = Path(os.environ.get("TREFOIL_TEST_DATA", "")).resolve()
needs_public_files = unittest.skipUnless("TREFOIL_TEST_DATA" in os.environ, "TREFOIL_TEST_DATA is not set")

EXTENTS = (4, 4, 4, 8)
FIXTURE = {"type": "gauge_file", "path": str(EXAMPLES / "hmc_4x4x4x8_f64.ildg")}
HOT = {"type": "gauge_start", "lattice": [2, 2, 2, 4], "start": "hot", "seed": 1}
CG = {"type": "cg", "precision": "single"}
EXACT_CG = CG | {"tolerance": 1e-13}
EVEN_ODD = {"type": "even_odd", "tolerance": 1e-12, "solver": CG}
PION = {"type": "pion_correlator", "operator": "M", "solver": EVEN_ODD}


def job_of(*tasks, **nodes):
    return copy.deepcopy({"version": 1, "nodes": {"U": FIXTURE} | nodes, "tasks": list(tasks)})


def operator_of(kind, case, gauge="U"):
    keys = ("mass", "epsilon", "ls", "m5", "b5", "c5", "kappa", "csw", "mu", "cf")
    return {"type": kind, "gauge": gauge} | {key: case[key] for key in keys if key in case}


def chain_of(terms, trajectories, steps=4, **keys):
    levels = [{"integrator": "omelyan2", "steps": steps, "terms": terms}]
    return {"type": "hmc", "gauge": "U", "seed": 1, "trajectories": trajectories, "levels": levels} | keys


class FermionTest(ChainFolderTest):
    def solutions(self, source, solver=EVEN_ODD, **nodes):
        """Of the operator M, through a file."""
        self.succeed(
            job_of({"type": "propagator", "operator": "M", "solver": solver, "source": source, "path": "S"}, **nodes)
        )
        return [unpack(data) for data in payloads(self.folder / "S", "scidac-binary-data")]

    def check_propagator(self, operator, case):
        """Compares some entries, and returns the trace at the origin."""
        columns = self.solutions({"type": "point_source"}, M=operator)
        for entry in case["propagator"]:
            got = columns[entry["source"]][sites(EXTENTS).index(tuple(entry["site"])) * len(columns) + entry["row"]]
            self.assertLess(abs(got - complex(*entry["value"])), 1e-10)
        trace = sum(column[n].real for n, column in enumerate(columns))
        self.assert_close([trace], [case["trace_at_origin"]], 1e-9)
        return trace

    def check_action(self, term, case):
        wanted = case.get("derivatives", [])
        links = [{"site": entry["site"], "direction": entry["direction"]} for entry in wanted]
        found = self.chain(
            job_of({"type": "force", "gauge": "U", "term": term, "pseudofermion": "test", "links": links})
        )
        self.assert_close([found["action"]], [case["action"]], 1e-11)
        for derivatives, entry in zip(found["derivatives"], wanted, strict=True):
            self.assertAlmostEqual(derivatives[entry["generator"] - 1], entry["value"], delta=1e-9)

    def check_force(self, term, *words, **nodes):
        """Against finite differences. The heatbath has to return the action too."""
        task = {"type": "force", "gauge": "U", "term": term, "check": True, "check_tolerance": 1e-7, "check_step": 1e-4}
        found = self.chain(job_of(task, **{"U": HOT} | nodes), *words)
        self.assertGreater(found["force_rms"], 1e-3)
        self.assert_close([found.get("heatbath_action", found["action"])], [found["action"]], 1e-10)
        return found

    def check_chain(self, terms, steps, trajectories=150, **nodes):
        """The mean of exp(-delta H) is 1, and the steps are coarse enough for that to say something."""
        task = chain_of(terms, trajectories + 10, steps, always_accept_first=5, length=0.5, spectrum_every=0)
        history = self.chain(job_of(task, **{"U": HOT} | nodes))["history"][10:]
        factors = [math.exp(-entry["delta_h"]) for entry in history]
        error = statistics.stdev(factors) / len(factors) ** 0.5
        self.assertTrue(0.002 < error < 0.08, error)
        self.assertLess(abs(statistics.fmean(factors) - 1), 3 * error)

    def refuses(self, job, *phrases, words=()):
        self.assert_refused(self.trefoil("check", self.write_job(job), "--backend", BACKEND, *words), *phrases)

    def verifies(self, job):
        outcome = self.trefoil("verify", self.write_job(job), "--backend", BACKEND)
        self.assertEqual(outcome.status, 0, outcome.out + outcome.err)

    def bench(self, name):
        outcome = self.trefoil("bench", name, "--lattice", "4,4,4,4", "--backend", BACKEND, "--report", "bench.json")
        self.assertEqual(outcome.status, 0, outcome.err)
        report = json.loads((self.folder / "bench.json").read_text())
        self.assertGreater(report["bound_seconds"], 0)
        return report
