"""The gradient flow, the Polyakov loop, and the gauge nodes that have no force."""

import json
import math
import unittest

from support import BACKEND, DATA, CommandTest, needs_mpi

FIELD = {"type": "gauge_file", "path": str(DATA / "hmc_4x6x4x8_f64.ildg")}
HOT = {"type": "gauge_start", "lattice": [4, 2, 2, 4], "start": "hot", "seed": 1}
NODES = {
    "ape": {"type": "ape", "gauge": "U", "alpha": 0.5, "steps": 2},
    "hyp": {"type": "hyp", "gauge": "U"},
    "hyp in space": {"type": "hyp", "gauge": "U", "directions": "space"},
    "wilson": {"type": "flowed", "gauge": "U", "until": 0.1, "tolerance": 1e-3},
    "symanzik": {"type": "flowed", "gauge": "U", "until": 0.1, "step": 0.05, "action": "symanzik"},
    "landau": {"type": "fixed_gauge", "gauge": "U", "condition": "landau", "tolerance": 1e-2},
}


def job_of(*tasks, **nodes):
    return {"version": 1, "nodes": {"U": FIELD} | nodes, "tasks": list(tasks)}


def flow(**keys):
    return {"type": "flow", "gauge": "U"} | keys


def plaquette(gauge):
    return {"type": "plaquette", "gauge": gauge}


class Flow(CommandTest):
    def results(self, *tasks, ranks=1, **nodes):
        return self.succeed(job_of(*tasks, **nodes), ranks=ranks)["tasks"]

    def check(self, job):
        return self.trefoil("check", self.write_job(job), "--backend", BACKEND)

    def test_the_wilson_flow_is_tmlqcd_s_and_leaves_the_links_alone(self):
        node = {"type": "flowed", "gauge": "U", "until": 0.5}
        run, thin, flowed = self.results(flow(until=0.5), plaquette("U"), plaquette(node))
        self.assertEqual(run["times"], [0.02 * n for n in range(26)])
        for step, wanted in (
            (0, [0.5661978492009649, 2.0516692285348594, 0.12401405338296143]),
            (1, [0.6268330686778162, 1.983095923953707, 0.13040775840442687]),
            (25, [0.984492995726529, 0.3153379163287403, 0.00921619361834494]),
        ):
            self.assert_close([run[key][step] for key in ("plaquette", "energy", "charge")], wanted, 1e-12)
        self.assert_close([thin["plaquette"], flowed["plaquette"]], run["plaquette"][::25], 1e-14)
        self.assertFalse({"t0", "w0", "energy_slices"} & set(run))

    def test_projected_links_are_those_of_a_search_for_the_maximum(self):
        """The values are from NumPy. On the hot field, it started from a grid of phases for each link."""
        [run] = self.results(flow(until=0.02, gauge=NODES["ape"] | {"steps": 1}))
        wanted = [0.8354502434215979, 1.54052388841004, 0.13226185921740025]
        self.assert_close([run[key][0] for key in ("plaquette", "energy", "charge")], wanted, 1e-12)
        nodes = NODES["ape"] | {"alpha": 1, "steps": 1}, NODES["hyp"], NODES["hyp in space"]
        runs = self.results(*map(plaquette, nodes), U=HOT | {"lattice": [4, 4, 4, 4]})
        wanted = [0.011704413694453028, 0.4393172091876527, 0.29580952175052583]
        self.assert_close([run["plaquette"] for run in runs], wanted, 1e-12)

    def test_the_integrator_is_of_third_order(self):
        for action in "wilson", "symanzik":
            runs = self.results(*(flow(until=0.08, step=0.02 / n, action=action) for n in (1, 2, 4)))
            coarse, middle, fine = (run["energy"][-1] for run in runs)
            self.assert_close([(coarse - middle) / (middle - fine)], [8], 0.15)

    def test_each_flow_descends_its_action_at_the_rate_of_its_force(self):
        """With beta = 6, dS/dt is minus a quarter of the sum of the squared derivatives dS/dw_a."""
        for action, c1 in ("wilson", 0), ("symanzik", -1 / 12):
            term = {"type": "gauge_action", "beta": 6, "c1": c1}
            nodes = [{"type": "flowed", "gauge": "U", "until": n * 1e-4, "action": action} for n in (1, 2, 3)]
            before, now, after = self.results(*({"type": "force", "gauge": node, "term": term} for node in nodes))
            rate = (before["action"] - after["action"]) / 2e-4
            self.assert_close([rate], [now["force_rms"] ** 2 * 4 * 768 / 4], 1e-5)

    def test_adaptive_steps_approach_fixed_ones_as_the_tolerance_falls(self):
        adaptive = [flow(until=0.7, step=0.1, tolerance=tolerance) for tolerance in (1e-3, 1e-5)]
        fixed, loose, tight = self.results(flow(until=0.7, step=0.005), *adaptive)
        for run, tolerance in (loose, 1e-3), (tight, 1e-5):
            self.assertEqual(run["times"][-1], 0.7)
            self.assertGreater(run["rejected_steps"], 0)
            self.assert_close(run["energy"][-1:], fixed["energy"][-1:], tolerance)
        self.assertLess(len(loose["times"]), 25)
        self.assert_close([(len(tight["times"]) - 1) / (len(loose["times"]) - 1)], [100 ** (1 / 3)], 0.2)

    def test_the_last_step_ends_at_the_time_that_was_asked_for(self):
        uneven, even, rounded = self.results(flow(until=0.05), flow(until=0.05, step=0.01), flow(until=0.07, step=0.01))
        self.assertEqual(uneven["times"], [0, 0.02, 0.04, 0.05])
        self.assert_close(uneven["energy"][-1:], even["energy"][-1:], 1e-4)
        self.assertEqual(len(rounded["times"]), 8)

    def test_the_scales_solve_their_equations(self):
        keys = {"step": 0.01, "reference": 0.04}
        run, adaptive = self.results(flow(until=0.3, **keys), flow(until=0.3, tolerance=1e-5, **keys))
        t0, t1 = run["t0"], run["w0"] ** 2
        times = t0, t1 - 1e-4, t1 + 1e-4
        ends = self.results(*(flow(until=t, **keys) for t in times))
        at_t0, before, after = (t * t * end["energy"][-1] for t, end in zip(times, ends, strict=True))
        self.assert_close([at_t0, t1 * (after - before) / 2e-4], [0.04, 0.04], 2e-4)
        self.assert_close([adaptive["t0"], adaptive["w0"]], [run["t0"], run["w0"]], 2e-4)

    def test_time_slices_add_up(self):
        [run] = self.results(flow(until=0.04, time_slices=True))
        self.assertEqual([len(row) for row in run["energy_slices"] + run["charge_slices"]], [8] * 6)
        self.assert_close([sum(row) / 8 for row in run["energy_slices"]], run["energy"], 1e-14)
        self.assert_close([sum(row) for row in run["charge_slices"]], run["charge"], 1e-13)

    @needs_mpi
    def test_two_ranks_take_the_same_adaptive_steps(self):
        tasks = flow(until=0.1, tolerance=1e-4, time_slices=True), {"type": "polyakov_loop", "gauge": "U"}
        (one, loop), (two, split_loop) = (self.results(*tasks, ranks=ranks) for ranks in (1, 2))
        self.assert_close(two["times"], one["times"], 1e-10)
        self.assert_close(two["energy_slices"][-1], one["energy_slices"][-1], 1e-12)
        self.assert_close(split_loop["polyakov_loop"], loop["polyakov_loop"], 1e-12)

    def test_a_chain_measures_each_of_its_fields(self):
        tasks = flow(until=0.2, step=0.1, reference=0.01), {"type": "polyakov_loop", "gauge": NODES["hyp"]}
        level = {"integrator": "omelyan2", "steps": 4, "terms": [{"type": "gauge_action", "beta": 5.6}]}
        chain = {"type": "hmc", "gauge": "U", "seed": 1, "trajectories": 2, "always_accept_first": 2, "levels": [level]}
        chain["measurements"] = [{"task": task} for task in tasks]
        run, *afterwards = self.results(chain, *tasks, U=HOT)
        first, last = (entry["measurements"] for entry in run["history"])
        for n, key in (0, "energy"), (0, "t0"), (1, "polyakov_loop"):
            self.assertEqual(last[n][key], afterwards[n][key])
            self.assertNotEqual(last[n][key], first[n][key])
        self.assertEqual(self.trefoil("plot", "report.json", "-o", "plot.svg").status, 0)

    def test_the_memory_of_the_flow_is_predicted(self):
        for keys in {}, {"tolerance": 0.01}:
            memory = self.succeed(job_of(flow(until=0.04, **keys), U=HOT | {"lattice": [8, 8, 8, 8]}))["memory"]
            self.assert_close([memory["least_bytes"]], [memory["peak_bytes"]], 0.02)

    def test_links_are_covariant_and_in_su3_and_the_same_on_other_backends(self):
        operator = {"type": "twisted_clover", "gauge": {"type": "stout", "gauge": "landau", "rho": 0.1}, "kappa": 0.1}
        job = self.write_job(job_of(U=HOT, M=operator, **NODES))
        outcome = self.trefoil("verify", job, "--backend", BACKEND)
        self.assertEqual(outcome.status, 0, outcome.out + outcome.err)
        self.assertEqual(outcome.out.count("gauge covariance"), len(NODES) - 1)

    def test_check_refuses_a_force_on_links_that_have_none(self):
        task = {"type": "force", "gauge": "U", "term": {"type": "gauge_action", "beta": 6, "gauge": "V"}}
        for node in NODES.values():
            self.assert_refused(self.check(job_of(task, V=node)), "/nodes/V: a term with a force", "such as stout")

    def test_check_refuses_settings_that_cannot_work(self):
        for task, phrase in (
            (flow(until=1, step=0.2), "/tasks/0/step: this flow is unstable with steps of 0.2; use at most 0.15"),
            (flow(until=1, step=0.12, action="symanzik"), "use at most 0.11"),
            (flow(until=100, step=1e-5), "more than a million steps"),
            (plaquette(NODES["hyp"] | {"alpha": [0.6, 0.3]}), "HYP has 3 levels"),
            (plaquette(NODES["hyp in space"] | {"alpha": [0.7, 0.6, 0.3]}), "HYP has 2 levels"),
        ):
            self.assert_refused(self.check(job_of(task)), phrase)

    def test_a_gauge_that_is_not_reached_fails_its_task(self):
        outcome = self.run_job(job_of(plaquette("V"), V=NODES["landau"] | {"max_sweeps": 3}))
        self.assertEqual(outcome.status, 3)
        self.assertRegex(outcome.err, "/nodes/V: the gauge condition is violated by .* after 3 sweeps")
        self.assertEqual(outcome.report["nodes"]["/nodes/V"]["sweeps"], 3)

    def test_the_benchmarks_verify_what_they_time(self):
        """The slices of the first lattice are large enough to be swept in slabs."""
        for name, lattice in ("stout", "34,34,18,2"), ("flow", "4,4,4,4"):
            outcome = self.trefoil("bench", name, "--lattice", lattice, "--backend", BACKEND, "--report", "bench.json")
            self.assertEqual(outcome.status, 0, outcome.err)
            report = json.loads((self.folder / "bench.json").read_text())
            self.assertTrue(0 < report["relative_error"] < 1e-13)
            self.assertTrue(0 < report["bound_seconds"] < math.inf and report["seconds"] > 0)
        self.assert_refused(self.trefoil("bench", "flow", "--precision", "single"), "smeared in double")


if __name__ == "__main__":
    unittest.main()
