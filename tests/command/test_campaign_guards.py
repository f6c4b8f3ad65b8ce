"""What keeps the configurations, the ensembles and the files of campaigns apart."""

import json
import shutil
import unittest

from campaign_support import CONFIGURATIONS, CampaignTest, campaign, panels_of, points_of
from support import BACKEND

SOLVE = {"operator": "M_l", "solver": {"type": "cg", "tolerance": 1e-4}}
PLAQUETTE = [{"type": "plaquette", "gauge": "U"}]


def drawing(**seed):
    quark = {"type": "quark_propagator", "source": {"type": "point_source", "site": "random"} | seed} | SOLVE
    job = campaign() | {
        "tasks": [{"type": "mesons", "quarks": ["q", "q"]}, {"type": "pcac", "sources": 6} | SOLVE | seed]
    }
    job["nodes"]["q"] = quark
    return job


class Guards(CampaignTest):
    def setUp(self):
        super().setUp()
        self.saved = self.make_ensemble()

    def draws(self, job):
        shutil.rmtree(self.folder / "results", ignore_errors=True)
        self.assertNotIn("same random numbers", self.finish("run", job).err)
        return [(self.result(n)["tasks"][0]["origin"], self.result(n)["tasks"][1]["times"]) for n in CONFIGURATIONS]

    def test_a_node_without_a_seed_draws_from_the_links(self):
        draws = self.draws(drawing())
        for kind in zip(*draws, strict=True):
            self.assertGreater(len(set(map(tuple, kind))), 1)
        self.assertEqual(draws, self.draws(drawing(seed_from="U")))
        self.assertIn("3 done before", self.finish("run", drawing()).out)
        self.assert_refused(self.command("run", drawing(seed=0)), "another job")

    def test_a_seed_that_two_configurations_share_gets_a_warning(self):
        for seed, warnings in ({"seed": 0}, 2), ({"seed": "$conf"}, 0), ({"seed": 1, "seed_from": "U"}, 0):
            self.assertEqual(self.finish("check", drawing(**seed)).err.count("same random numbers"), warnings)

    def test_members_of_a_family_that_draw_alike_get_a_warning(self):
        for seed, warnings in ({}, 1), ({"seed": "$k", "seed_from": "U"}, 0):
            family = {"for": {"k": [0, 1, 2]}} | seed
            nodes, tasks = campaign(), campaign() | {"tasks": [family | {"type": "pcac"} | SOLVE]}
            nodes["nodes"]["x{k}"] = family | {"type": "point_source", "site": "random"}
            single = {key: value for key, value in tasks.items() if key not in ("for", "output")}
            single["let"] = tasks["let"] | {"conf": 8}
            for job in nodes, tasks, single:
                self.assertEqual(self.finish("check", job).err.count("as the member before it"), warnings)

    def test_another_ensemble_is_not_done_and_a_moved_one_is(self):
        job = campaign() | {"for": {"conf": 8}, "output": "../results/{conf}.json", "tasks": PLAQUETTE}
        for name, number in ("a", 8), ("b", 12):
            folder = self.folder / "tree" / name
            folder.mkdir(parents=True)
            shutil.copy(self.folder / f"conf.{number:04}", folder / "conf.0008")
            (folder / "job.json").write_text(json.dumps(job))

        def run(folder, *words):
            return self.trefoil("run", f"{folder}/job.json", "--backend", BACKEND, *words)

        self.assertIn("1 done now", run("tree/a").out)
        self.assert_refused(run("tree/b"), '"../a/conf.0008" where this one has "../b/conf.0008"')
        (self.folder / "tree").rename(self.folder / "moved")
        self.assertIn("1 done before", run("moved/a").out)
        self.assertIn("1 done before", run("moved/b", "--set", "/nodes/U/path=../a/conf.0008").out)

    def test_a_file_is_replaced_only_by_the_run_that_left_it_unfinished(self):
        tasks = [{"type": "propagator", "path": "prop.{conf}"} | SOLVE, {"type": "pion_correlator"} | SOLVE]
        job = campaign() | {"for": {"conf": 8}, "tasks": tasks}
        failing = self.command("run", job, "--set", "/tasks/1/solver/max_iterations=1")
        self.assertEqual((failing.status, (self.folder / "prop.8").exists()), (3, True), failing.err)
        other = "--set", "/let/kappa=0.11", "--set", "/output=other/{conf}.json"
        self.assert_refused(self.command("run", job, *other), "prop.8 exists")
        self.finish("run", job)
        kept = (self.folder / "prop.8").read_bytes()
        for name in "check", "run":
            self.assert_refused(self.command(name, job, *other), "prop.8 exists")
        self.assertEqual((self.folder / "prop.8").read_bytes(), kept)
        self.assertEqual(list(self.folder.glob(".*.unfinished")), [])

    def test_a_mistyped_range_is_no_list_of_labels(self):
        for first, last in ("start", "stop"), ("first", "last"), ("From", "TO"), ("form", "too"), ("a", "end"):
            job = campaign() | {"for": {"conf": {first: 8, last: 16}}}
            self.assert_refused(self.command("check", job), "/for/conf", '{"from": 500, "to": 900')
        self.finish(
            "graph",
            campaign() | {"for": {"conf": {"t0": 8, "top": 16}}, "output": "{conf}.json"},
            "--set",
            "/nodes/U/path=conf.0008",
        )

    def test_a_plot_averages_over_the_variable_that_changes_the_links(self):
        job = campaign() | {"output": "results/{conf}_{mu}.json", "tasks": PLAQUETTE}
        for loop in {"conf": [8, 12], "mu": [1, 2, 3]}, {"mu": [1, 2, 3], "conf": [8, 12]}:
            self.finish("run", job | {"for": loop})
            self.finish("plot", job | {"for": loop}, "-o", "plot.svg")
            panel = panels_of(self.folder / "plot.svg")["Plaquette of plaquette (mu = 2)"]
            self.assertEqual([point[0] for point in points_of(panel, 0)], [8, 12])

    def test_a_file_without_a_checksum_gets_that_of_its_links(self):
        path = self.folder / "conf.0008"
        path.write_bytes(path.read_bytes().replace(b"scidac-checksum", b"unknown-record."))
        self.finish("run", campaign() | {"for": {"conf": 8}, "tasks": PLAQUETTE})
        self.assertEqual(self.result(8)["nodes"]["/nodes/U"]["computed_checksum"], self.saved[0]["checksum"])


if __name__ == "__main__":
    unittest.main()
