"""Installs this build into a temporary folder, and runs a user's commands against it.

TREFOIL_BUILD names the build, and TREFOIL_MPIRUN the launcher. CTest runs each test_*.py of this folder.
"""

import itertools
import json
import math
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TREFOIL_BUILD", ROOT / "build")).resolve()
MPIRUN = os.environ.get("TREFOIL_MPIRUN", "")
STRICT_C = 'cc() { command cc -std=c11 -pedantic -Wall -Wextra -Werror "$@"; }\n'


def snippets(language, page="plugins.md", root=ROOT):
    return re.findall(rf"^```{language}\n(.*?)^```", (root / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


class InstallationTest(unittest.TestCase):
    """The tests of a class share `folder`, in which their commands run."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)

    @classmethod
    def install(cls, place="trefoil", components=("core", "mpi")):
        """Returns the prefix. A component that was not built adds nothing."""
        prefix = cls.folder / place
        for component in components:
            words = ["cmake", "--install", BUILD, "--prefix", prefix, "--component", component]
            subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        return prefix

    def shell(self, script, prefix, status=0):
        """Runs bash with the installation on its paths, and returns all that it printed."""
        environment = os.environ | {
            "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
            "EXAMPLES": str(prefix / "share" / "doc" / "trefoil" / "examples"),
            "PKG_CONFIG_PATH": str(next(prefix.glob("lib*/**/pkgconfig"))),
            "CCACHE_BASEDIR": str(self.folder),
        }
        done = subprocess.run(
            ["bash", "-euc", script], cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout[-4000:] + done.stderr[-4000:])
        return done.stdout + done.stderr

    def build(self, script, prefix, gpus=()):
        """As `shell`, but each `cmake -S` builds only for the best cpu backend, for a GPU that runs, and for `gpus`."""
        usable = re.findall(r"(?m)^  (\S+) +usable", self.shell("trefoil plugins", prefix).split("Plugins:")[0])
        variant = next(name.removeprefix("cpu-") for name in usable if name.startswith("cpu-"))
        options = [f"-DTREFOIL_CPU_VARIANTS={variant}"]
        options += [f"-DTREFOIL_{gpu.upper()}=OFF" for gpu in ("cuda", "hip") if gpu not in (*usable, *gpus)]
        narrowed = f'cmake() {{ [[ $1 != -S ]] || set -- "$@" {" ".join(options)}; command cmake "$@"; }}\n'
        return self.shell(narrowed + script, prefix)

    def tasks(self, report):
        return json.loads((self.folder / report).read_text())["tasks"]

    def assert_same(self, got, wanted):
        for a, b in zip(got, wanted, strict=True):
            self.assertLess(abs(a - b), 1e-7 * abs(b))

    def check_c_examples(self, prefix, preamble, root=ROOT):
        """Builds and runs those of docs/apis.md under `root`. The host has to repeat the trajectory of hmc."""
        (program,) = snippets("c", "apis.md", root)
        (self.folder / "solve.c").write_text(program)
        solve, trajectory = snippets("sh", "apis.md", root)
        residuals = re.findall(r"residual (\S+)", self.shell(preamble + solve, prefix))
        self.assertEqual([0 < float(residual) <= 1e-10 for residual in residuals], [True, True])

        host = json.loads(self.shell(preamble + trajectory, prefix).splitlines()[0])
        (task,) = self.tasks("trajectory.report.json")[0]["history"]
        self.assertGreater(abs(task["delta_h"]), 0.01)
        self.assertAlmostEqual(host["delta_h"], task["delta_h"], delta=1e-9)
        self.assertAlmostEqual(host["plaquette"], task["plaquette"], delta=1e-12)

    def check_staggered_reports(self):
        """Those of the staggered example's two jobs, free.report.json and job.report.json."""
        momenta = [[2 * math.pi * n / 4 for n in range(4)]] * 3 + [[math.pi * (2 * n + 1) / 8 for n in range(8)]]
        free = sorted(3 * [0.1**2 + sum(math.sin(p) ** 2 for p in mode) for mode in itertools.product(*momenta)])
        found = self.tasks("free.report.json")[0]["eigenvalues"]
        self.assertGreater(found[-1], found[0] + 0.5)
        self.assert_same(found, free[: len(found)])

        by_cg, by_multigrid, normal, by_descent, chain = self.tasks("job.report.json")
        self.assert_same(by_multigrid["correlator"], by_cg["correlator"])
        self.assert_same(by_descent["correlator"], normal["correlator"])
        self.assertGreater(chain["history"][-1]["plaquette"], 0.1)
