"""Runs the first steps of the manual, and every job in docs/examples, as it is and as it was released.

tests/package runs those in subfolders.
"""

import json
import os
import re
import shutil
import subprocess
import unittest

from campaign_support import SUFFIXES, panels_of, points_of
from support import COMMAND, EXAMPLES, ROOT, CommandTest

SHRUNK = {
    "flow.json": ["/nodes/U/lattice=[4,4,4,4]"],
    "hadrons.json": ["/nodes/U/lattice=[4,4,4,8]", "/tasks/0/sweeps=10", "/nodes/W/steps=5"],
    "hmc_2.json": ["/tasks/0/trajectories=2"],
    "hmc_2+1+1.json": ["/tasks/0/trajectories=1"],
    "hmc_domain_walls.json": ["/tasks/0/trajectories=1", "/tasks/0/length=0.1", "/tasks/0/levels/0/steps=1"],
    "hmc_hisq.json": ["/tasks/0/trajectories=1"],
    "hmc_open.json": ["/tasks/0/trajectories=1", *(f"/tasks/0/measurements/{n}/every=1" for n in range(3))],
    "hmc_field.json": [
        "/nodes/U/lattice=[4,4,4,4]",
        "/tasks/0/sweeps=10",
        "/tasks/1/trajectories=1",
        "/tasks/1/length=0.02",
        "/tasks/1/levels/0/steps=1",
    ],
    "hmc_production.json": [  # It reads the field of the job before it.
        "/nodes/U/copies=[1,1,1,2]",
        "/tasks/0/trajectories=1",
        "/tasks/0/length=0.02",
        "/tasks/0/levels/0/steps=1",
        "/tasks/0/measurements/1/every=1",
    ],
    "multigrid.json": ["/nodes/U/lattice=[4,4,8,8]"],
    "quenched.json": ["/tasks/0/sweeps=2"],
    "trap.json": ["/tasks/1/sweeps=128"],
}
SHRUNK_RELEASED = SHRUNK | {
    "hmc_production.json": [
        "/nodes/U/lattice=[4,4,4,8]",
        "/tasks/0/sweeps=10",
        "/tasks/1/trajectories=1",
        "/tasks/1/length=0.02",
        "/tasks/1/levels/0/steps=1",
        "/tasks/1/measurements/1/every=1",
    ],
}


class Examples(CommandTest):
    def test_every_example_runs_to_its_end(self) -> None:
        self.assertLess(set(SHRUNK), {path.name for path in EXAMPLES.glob("*.json")})
        released = sorted(ROOT.glob("tests/released/*/docs/examples"))
        self.assertTrue(released)
        done = set()  # A released job that is still today's runs once.
        for examples in (EXAMPLES, *released):
            self.setUp()
            shutil.copytree(examples, self.folder, dirs_exist_ok=True)  # They write beside themselves.
            for path in sorted(examples.glob("*.json")):
                job = path.read_text()
                if job in done:
                    continue
                done.add(job)
                with self.subTest(str(path.relative_to(ROOT))):
                    shrunk = SHRUNK if examples == EXAMPLES else SHRUNK_RELEASED
                    changes = [word for change in shrunk.get(path.name, []) for word in ("--set", change)]
                    self.assertTrue(self.succeed(job, *changes)["complete"])

    def follow(self, page: str, *names: str) -> None:
        """Saves the jobs of a page under these names, and runs its commands."""
        jobs, scripts = (re.findall(rf"(?ms)^```{language}\n(.*?)^```", page) for language in ("json", "sh"))
        for name, job in zip(names, jobs, strict=True):
            (self.folder / name).write_text(job)
        environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-euc", "".join(scripts)], cwd=self.folder, env=environment, check=True)

    def test_the_tutorial_draws_a_nucleon_that_is_heavier_than_its_pion(self) -> None:
        page = (EXAMPLES.parent / "tutorial.md").read_text().replace(".h5", f".{SUFFIXES[-1]}")
        self.follow(page, "chain.json", "masses.json")
        self.assertLessEqual(len((self.folder / "masses.json").read_text().splitlines()), 40)
        panels = panels_of(self.folder / "masses.svg")
        self.assertLess({"t² E of flow", "Topological charge of flow"}, set(panels))
        pion, nucleon = (
            {t: (mass, error) for t, mass, error in points_of(panels[title], 0)}
            for title in ("Effective mass of pion", "Effective proton mass of nucleon")
        )
        for t in (1, 2, 3):
            self.assertGreater(min(pion[t][1], nucleon[t][1]), 0)
            self.assertGreater(nucleon[t][0] - nucleon[t][1], pion[t][0] + pion[t][1])

    def test_getting_started_runs_and_both_stacks_agree(self) -> None:
        self.follow((EXAMPLES.parent / "getting-started.md").read_text(), "field.json", "pion.json")
        plain, fast = (json.loads((self.folder / name).read_text()) for name in ("cg.json", "multigrid.json"))
        self.assertEqual(fast["nodes"]["/nodes/mg"]["setups"], 1)
        self.assert_close(fast["tasks"][0]["correlator"], plain["tasks"][0]["correlator"], 1e-7)

    def test_no_subfolder_is_left_out(self) -> None:
        self.assertEqual(
            {path.name for path in EXAMPLES.iterdir() if path.is_dir()}, {"extensions", "host", "staggered"}
        )


if __name__ == "__main__":
    unittest.main()
