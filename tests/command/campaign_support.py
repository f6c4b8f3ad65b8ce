"""A small ensemble, and a campaign on it."""

import json
import math
import re
from xml.etree import ElementTree

from support import BACKEND, COMMAND, TEST_PLUGINS, CommandTest
from test_views import SVG, Panel

CONFIGURATIONS = (8, 12, 16)
SUFFIXES = ["json", "h5"] if (COMMAND.parents[1] / "lib" / "trefoil" / "hdf5.so").exists() else ["json"]
SINGLE_THREAD = {"OMP_NUM_THREADS": "1"}


def campaign(suffix="json"):
    operator = {"type": "twisted_clover", "gauge": "U", "kappa": "$kappa", "mu": "$q"}
    return {
        "version": 1,
        "let": {"kappa": 0.1, "masses": {"l": 0.25, "s": 0.5}},
        "for": {"conf": {"from": 8, "to": 16, "step": 4}},
        "output": "results/{conf:04}." + suffix,
        "nodes": {"U": {"type": "gauge_file", "path": "conf.{conf:04}"}, "M_{q}": {"for": {"q": "$masses"}} | operator},
        "tasks": [
            {"type": "plaquette", "gauge": "U"},
            {"for": {"q": "$masses"}, "type": "pion_correlator", "operator": "M_{q}", "solver": {"type": "cg"}},
        ],
    }


def echoing(results, suffix="json"):
    """A campaign whose one task reports results[n] for the configuration n."""
    return {
        "version": 1,
        "for": {"conf": {f"{n:03}": each for n, each in enumerate(results)}},
        "output": "results/{conf}." + suffix,
        "tasks": [{"type": "echo", "results": "$conf"}],
    }


def jackknife(samples, f):
    """f of the mean, and its error."""

    def mean(some):
        return [sum(column) / len(some) for column in zip(*some, strict=True)]

    resamples = [f(mean(samples[:n] + samples[n + 1 :])) for n in range(len(samples))]
    centre = sum(resamples) / len(resamples)
    return f(mean(samples)), math.sqrt((len(samples) - 1) / len(samples) * sum((x - centre) ** 2 for x in resamples))


def panels_of(path):
    """By their titles."""
    return {
        panel.texts[0]: panel for panel in map(Panel, ElementTree.parse(path).findall(f".//{SVG}g[@class='panel']"))
    }


def points_of(panel, series):
    """The x, y and error that each marker states."""
    titles = (marker[0].text for marker in panel.series()[series].findall(SVG + "circle"))
    return [(*map(float, re.split(", | ± ", title)), 0)[:3] for title in titles]


class CampaignTest(CommandTest):
    def make_ensemble(self):
        """Returns the report of each `save_gauge`."""
        field = {"type": "gauge_start", "lattice": [2, 2, 2, 4], "start": "hot", "seed": "$n"}
        task = {"for": {"n": CONFIGURATIONS}, "type": "save_gauge", "gauge": field, "path": "conf.{n:04}"}
        tasks = self.succeed({"version": 1, "let": {}, "tasks": [task]})["tasks"]
        (self.folder / "report.json").unlink()
        return tasks

    def command(self, name, job, *words, env=None, **options):
        backend = ("--backend", BACKEND) if name in ("run", "check") else ()
        words = (name, self.write_job(job).name, *backend, *TEST_PLUGINS, *words)
        return self.trefoil(*words, env=SINGLE_THREAD | (env or {}), **options)

    def finish(self, name, job, *words, **options):
        outcome = self.command(name, job, *words, **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome

    def results(self):
        """The bytes of each file, by name."""
        return {path.name: path.read_bytes() for path in sorted(self.folder.glob("results/[!.]*"))}

    def result(self, number):
        return json.loads((self.folder / "results" / f"{number:04}.json").read_text())
