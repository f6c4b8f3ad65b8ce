"""What `summary` and `plot` say of chains, and the benchmarks that run the production action."""

import json
import math
import random
import unittest

from chain_support import glue_chain
from support import BACKEND, DATA, CommandTest


def entry(number, plaquette, delta_h=0.0):
    terms = {"det": {"seconds": 3.0, "iterations": 100 + number % 2 * 100}}
    line = {"trajectory": number, "version": 1, "plaquette": plaquette, "delta_h": delta_h, "accepted": number % 4 > 0}
    return line | {"seconds": 4.0, "terms": terms}


class Summary(CommandTest):
    def write_history(self, entries, name="history.jsonl"):
        (self.folder / name).write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in entries))
        return name

    def summary(self, *words):
        outcome = self.trefoil("summary", *words, "--report", "summary.json")
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.out, json.loads((self.folder / "summary.json").read_text())["chains"][0]

    def test_a_series_of_known_autocorrelation_gets_its_time_and_error(self):
        draw, count, memory, x, entries = random.Random(1), 20_000, 0.8, 0.0, []
        for number in range(1, count + 101):
            x = memory * x + math.sqrt(1 - memory**2) * draw.gauss(0, 1)
            entries.append(entry(number, x + (50 if number <= 100 else 0), draw.gauss(0.125, 0.5)))
        text, chain = self.summary(self.write_history(entries), "--cut", 100)
        means, tau = chain["means"], (1 + memory) / (1 - memory) / 2
        self.assert_close(
            [means["plaquette"][key] for key in ("tau_int", "error")], [tau, math.sqrt(2 * tau / count)], 0.15
        )
        self.assertLess(abs(means["plaquette"]["mean"]), 3 * means["plaquette"]["error"])
        self.assertLess(abs(means["exp(-delta H)"]["mean"] - 1), 3 * means["exp(-delta H)"]["error"])
        self.assertEqual((chain["first"], means["acceptance"]["mean"]), (101, 0.75))
        self.assertRegex(text, r"det +3 +75% +150")
        self.assertNotIn("too few", text)

    def test_a_short_chain_is_marked_and_its_measurements_count(self):
        measurement = {"every": 2, "task": {"type": "plaquette", "gauge": "U"}}
        smeared = {"task": {"type": "plaquette", "gauge": {"type": "stout", "gauge": "U", "rho": 0.1}}}
        job = glue_chain(measurements=[measurement, smeared], always_accept_first=2)
        history = self.succeed(job)["tasks"][1]["history"]
        text, chain = self.summary("chain.ildg.jsonl")
        self.assertEqual(chain, self.summary("report.json")[1])
        self.assertIn("too few samples", text)
        wanted = sum(line["plaquette"] for line in history[1::2]) / 3
        self.assertAlmostEqual(chain["means"]["plaquette 0 plaquette"]["mean"], wanted, 14)
        self.assertEqual([chain["means"][name]["samples"] for name in ("plaquette 1 plaquette", "acceptance")], [6, 4])
        self.assertFalse(chain["means"]["acceptance"]["reliable"])

    def test_the_charge_the_polyakov_loop_and_the_reversibility_count_too(self):
        tasks = {"type": "flow", "gauge": "U", "until": 0.1}, {"type": "polyakov_loop", "gauge": "U"}
        job = glue_chain(measurements=[{"task": task} for task in tasks], reversibility_every=1)
        history = self.succeed(job)["tasks"][1]["history"]
        means = self.summary("chain.ildg.jsonl")[1]["means"]
        for name, value in {
            "flow 0 charge": lambda line: line["measurements"][0]["charge"][-1],
            "flow 0 charge^2": lambda line: line["measurements"][0]["charge"][-1] ** 2,
            "polyakov_loop 1 polyakov_loop re": lambda line: line["measurements"][1]["polyakov_loop"][0],
            "polyakov_loop 1 polyakov_loop im": lambda line: line["measurements"][1]["polyakov_loop"][1],
            "reversibility of links": lambda line: line["reversibility"]["links"],
        }.items():
            self.assert_close([means[name]["mean"]], [sum(map(value, history)) / len(history)], 1e-12)

    def test_what_cannot_be_summed_up_is_refused(self):
        name = self.write_history([entry(1, 0.5), entry(2, 0.6)])
        self.assert_refused(self.trefoil("summary", name, "--cut", 2), "leaves none of the 2 trajectories")
        self.assert_refused(self.trefoil("summary", name, "--report", name), "would overwrite")
        self.succeed(glue_chain() | {"tasks": []})
        self.assert_refused(self.trefoil("summary", "report.json"), "holds no trajectory")

    def test_plot_cuts_and_compares(self):
        for name in "first", "second":
            self.write_history([entry(n, 0.5 + n / 100) for n in range(1, 9)], name)
        markers = []
        for words in ("first",), ("first", "--cut", 3), ("first", "second"):
            self.assertEqual(self.trefoil("plot", *words, "-o", "out.svg").status, 0)
            plaquettes = (self.folder / "out.svg").read_text().split('class="panel"')[2]
            markers.append(plaquettes.count("<title>"))
        self.assertEqual(markers, [8, 5, 16])


class ProductionBenchmarks(CommandTest):
    def bench(self, name, *words):
        field = ("--gauge", DATA / "hmc_4x4x4x4_f64.ildg", "--copies", "1,1,1,2")
        outcome = self.trefoil("bench", name, *field, "--backend", BACKEND, "--report", "bench.json", *words)
        self.assertEqual(outcome.status, 0, outcome.err)
        return json.loads((self.folder / "bench.json").read_text())

    def test_shifts(self):
        report = self.bench("shifts")
        self.assertEqual((len(report["shifts"]), report["nodes"]["/nodes/U"]["lattice"]), (10, [4, 4, 4, 8]))
        self.assertLessEqual(report["true_residual"], 1e-10)

    def test_trajectory(self):
        report = self.bench("trajectory", "--set", "/tasks/0/length=0.01", "--set", "/tasks/0/levels/0/steps=1")
        self.assertEqual(report["seconds"], report["history"][1]["seconds"])
        self.assertLess(abs(report["history"][1]["delta_h"]), 1e-3)

    def test_a_precision_holds_for_every_cg_of_the_trajectory(self):
        short = "--set", "/tasks/0/length=0.01", "--set", "/tasks/0/levels/0/steps=1"
        nodes = self.bench("trajectory", "--precision", "double", *short)["job"]["nodes"]
        self.assertEqual([nodes[name]["precision"] for name in ("cg", "shifted_cg")], ["double", "double"])

    def test_they_need_a_field_and_no_other_takes_one(self):
        self.assert_refused(self.trefoil("bench", "shifts"), "--gauge FILE")
        self.assert_refused(self.trefoil("bench", "cg", "--gauge", "conf"), "are for `bench shifts`")


if __name__ == "__main__":
    unittest.main()
