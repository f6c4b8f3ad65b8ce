"""Runs every job in docs/examples. tests/package builds and runs those in its subfolders."""

import shutil
import unittest

from support import EXAMPLES, CommandTest

SHRUNK = {
    "hmc_2.json": ["/tasks/0/trajectories=2"],
    "hmc_2+1+1.json": ["/tasks/0/trajectories=1"],
    "hmc_production.json": [
        "/nodes/U/lattice=[4,4,4,8]",
        "/tasks/0/sweeps=10",
        "/tasks/1/trajectories=1",
        "/tasks/1/length=0.02",
        "/tasks/1/levels/0/steps=1",
        "/tasks/1/measurements/1/every=1",
    ],
    "multigrid.json": ["/nodes/U/lattice=[4,4,8,8]"],
    "quenched.json": ["/tasks/0/sweeps=2"],
    "trap.json": ["/tasks/1/sweeps=128"],
}


class Examples(CommandTest):
    def test_every_example_runs_to_its_end(self) -> None:
        shutil.copytree(EXAMPLES, self.folder, dirs_exist_ok=True)  # They write beside themselves.
        names = {path.name for path in EXAMPLES.glob("*.json")}
        self.assertLess(set(SHRUNK), names)
        for name in sorted(names):
            with self.subTest(name):
                changes = [word for change in SHRUNK.get(name, []) for word in ("--set", change)]
                self.assertTrue(self.succeed((EXAMPLES / name).read_text(), *changes)["complete"])

    def test_no_subfolder_is_left_out(self) -> None:
        self.assertEqual({path.name for path in EXAMPLES.iterdir() if path.is_dir()}, {"host", "staggered"})


if __name__ == "__main__":
    unittest.main()
