"""Averages over configurations in trefoil plot, beside values that follow from formulas."""

import json
import math
import random
import unittest

from campaign_support import SUFFIXES, CampaignTest, echoing, jackknife, panels_of, points_of
from test_views import SVG, report_with

T = 8


def hadrons(generator):
    """Two mesons, of which one is imaginary and odd in time, and a baryon; each also at a further momentum."""

    def noisy(f):
        return [f(t) * generator.uniform(0.98, 1.02) for t in range(T)]

    even = [[x, 0] for x in noisy(lambda t: math.cosh(0.7 * (t - T / 2)))]
    odd = [[1e-9, x] for x in noisy(lambda t: math.sinh(0.9 * (t - T / 2)))]
    proton = [[x, 0] for x in noisy(lambda t: -math.exp(-1.2 * t))]
    return {
        "correlators": [[even, odd], [odd, even]],
        "proton": [proton, even],
        "axes": {"correlators": ["pair", "momentum", "t", "complex"], "proton": ["momentum", "t", "complex"]},
        "coordinates": {"pair": ["g5,g5", "gtg5,g5"]},
    }


def meson_mass(t, sign):
    def mass(c):
        def folded(u):
            return (c[u] + sign * c[-u]) / 2 if u > 0 else c[0]

        return math.acosh((folded(t - 1) + folded(t + 1)) / (2 * folded(t)))

    return mass


class Plots(CampaignTest):
    def panels(self, job, *words):
        self.finish("plot", job, "-o", "plot.svg", *words)
        return panels_of(self.folder / "plot.svg")

    def assert_shows(self, panel, series, wanted):
        """`wanted` has (x, y, error)."""
        bars = iter(panel.series()[series].findall(f"{SVG}path[@class='error']"))
        for point, (x, y, error) in zip(points_of(panel, series), wanted, strict=True):
            self.assert_close(point[:2], [x, y], 1e-9)
            self.assertAlmostEqual(point[2], error, delta=1e-3 * error + 1e-12)  # It has four digits.
            if error > 0:
                ends = map(float, next(bars).get("d").split()[1].split("V"))
                for end, value in zip(ends, (y - error, y + error), strict=True):
                    self.assertAlmostEqual(end, panel.pixel("y", value), delta=0.11)

    def test_effective_masses_have_jackknife_errors(self):
        generator = random.Random(1)
        results = [hadrons(generator) for _ in range(7)]
        pion, axial, proton = (
            [[z[part] for z in pick(each)] for each in results]
            for pick, part in (
                (lambda r: r["correlators"][0][0], 0),
                (lambda r: r["correlators"][1][0], 1),
                (lambda r: r["proton"][0], 0),
            )
        )
        for suffix in SUFFIXES:
            job = echoing(results, suffix)
            self.finish("run", job)
            panels = self.panels(job)
            mesons = panels["Effective mass of echo"]
            self.assertIn("pair gtg5,g5; momentum 0", mesons.texts)
            self.assert_shows(mesons, 0, [(t, *jackknife(pion, meson_mass(t, 1))) for t in range(1, 5)])
            self.assert_shows(mesons, 1, [(t, *jackknife(axial, meson_mass(t, -1))) for t in range(1, 4)])
            binned = [[(a + b) / 2 for a, b in zip(*proton[n : n + 2], strict=True)] for n in (1, 3, 5)]
            for words, samples in (((), proton), (("--cut", 1, "--bin", 2), binned)):
                wanted = [(t, *jackknife(samples, lambda c, t=t: math.log(c[t] / c[t + 1]))) for t in range(1, 4)]
                self.assert_shows(self.panels(job, *words)["Effective proton mass of echo"], 0, wanted)
        self.assert_refused(self.command("plot", job, "--bin", 4), "use 3 at most")

    def test_one_state_gives_its_mass_at_every_time(self):
        job = echoing([{"correlator": [n * math.cosh(0.7 * (t - T / 2)) for t in range(T)]} for n in (1, 2, 3)])
        self.finish("run", job)
        self.assert_shows(self.panels(job)["Effective mass of echo"], 0, [(t, 0.7, 0) for t in range(1, 5)])

    def test_the_flow_of_a_campaign_and_of_a_chain(self):
        """t^2 E = a t is met exactly by interpolation between other times."""
        flows = [
            {"times": times, "energy": [a / t if t > 0 else 9 for t in times], "charge": [0, 0, charge]}
            for a, times, charge in ((1, [0, 1, 2], -1), (2, [0, 0.5, 2], 0.25), (6, [0, 1.5, 2], 2))
        ]
        job = echoing(flows)
        self.finish("run", job)
        history = [
            {"trajectory": n, "measurements": [{"index": 0, "type": "flow"} | flow]} for n, flow in enumerate(flows)
        ]
        chain = json.dumps(report_with({"type": "hmc", "history": history}))
        for source, label in ((job, "echo"), (chain, "measurement 0 (flow)")):
            panels = self.panels(source)
            self.assert_shows(panels[f"t² E of {label}"], 0, [(t, 3 * t, t * math.sqrt(7 / 3)) for t in range(3)])
            self.assert_shows(panels[f"Topological charge of {label}"], 0, [(0, -1, 0), (1, 0.25, 0), (2, 2, 0)])

    def test_a_report_may_still_come_through_a_pipe(self):
        outcome = self.trefoil("plot", "/dev/stdin", "-o", "plot.svg", input=json.dumps(report_with()))
        self.assertEqual(outcome.status, 0, outcome.err)

    def test_ensembles_and_jobs_are_kept_apart(self):
        job = {
            "version": 1,
            "let": {"scale": 1},
            "for": {"beta": [1, 2], "conf": [10, 20, 30]},
            "output": "{beta}/{conf}.json",
            "tasks": [{"type": "echo", "results": {"plaquette": "$scale * $beta * $conf"}}],
        }
        self.assert_refused(self.command("plot", job), "run it first")
        self.finish("run", job, "--set", "/for/conf=[10, 30]")
        self.assert_shows(self.panels(job)["Plaquette of echo (beta = 2)"], 0, [(10, 20, 0), (30, 60, 0)])
        self.assert_refused(self.command("plot", job, "--set", "/let/scale=2"), "holds results of another job")
        self.assert_refused(self.command("run", job, "--set", "/let/scale=2", "--set", "/for/beta=3"), "another job")


if __name__ == "__main__":
    unittest.main()
