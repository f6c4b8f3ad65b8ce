"""Runs the trefoil command as a user would.

TREFOIL_COMMAND names the program, TREFOIL_TEST_BACKEND the backend, and TREFOIL_MPIRUN the launcher.
"""

import json
import os
import resource
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
SAMPLES = DATA / "version_1"
EXAMPLES = ROOT / "docs" / "examples"
COMMAND = Path(os.environ.get("TREFOIL_COMMAND", ROOT / "build" / "bin" / "trefoil"))
BACKEND = os.environ.get("TREFOIL_TEST_BACKEND", "cpu")
MPIRUN = os.environ.get("TREFOIL_MPIRUN", "")
TEST_PLUGINS = ("--plugin-path", COMMAND.parents[1] / "lib" / "test_plugins")
MPI_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_sharedfp": "^lockedfile",  # It makes a file beside each one that is read, while other tests copy them.
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

needs_mpi = unittest.skipUnless(MPIRUN, "built without MPI")
needs_no_sanitizer = unittest.skipIf("ASAN_OPTIONS" in os.environ, "ASan reserves terabytes, and comes first")


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    report: dict | None = None


def example_job(name):
    """With a path that holds from any folder."""
    job = json.loads((EXAMPLES / name).read_text())
    job["nodes"]["U"]["path"] = str(EXAMPLES / job["nodes"]["U"]["path"])
    return job


def pion_job():
    return example_job("pion.json")


def tiny_job():
    """Quick on any backend."""
    nodes = {
        "U": {"type": "gauge_start", "lattice": [2, 2, 2, 2], "start": "hot", "seed": 1000},
        "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.05, "mu": 0.25, "csw": 1.5},
        "solver": {"type": "cg", "tolerance": 1e-2, "max_iterations": 1000},
    }
    task = {"type": "propagator", "operator": "M", "solver": "solver", "source": {"type": "z2_source"}, "path": "out"}
    return {"version": 1, "nodes": nodes, "tasks": [{"type": "plaquette", "gauge": "U"}, task]}


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(part) for key, part in value.items() if not key.endswith("seconds")}
    return list(map(untimed, value)) if isinstance(value, list) else value


def mock(name):
    """The environment that loads one of tests/mocks."""
    return {"LD_PRELOAD": str(COMMAND.parents[1] / "lib" / "test_mocks" / f"{name}.so")}


def address_limit(mebibytes):
    """As `ulimit -v`, for preexec_fn."""
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def trefoil(self, *words, ranks=1, env=None, **options):
        launcher = [MPIRUN, "-n", str(ranks)] if ranks > 1 else []
        done = subprocess.run(
            [*launcher, COMMAND, *map(str, words)],
            capture_output=True,
            text=True,
            timeout=300,
            cwd=self.folder,
            env=os.environ | (MPI_ENVIRONMENT if ranks > 1 else {}) | (env or {}),
            check=False,
            **options,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def write_job(self, job):
        """Takes a dict, a text or bytes."""
        path = self.folder / "job.json"
        contents = json.dumps(job) if isinstance(job, dict) else job
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def run_job(self, job, *words, backend=BACKEND, **options):
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        outcome = self.trefoil("run", self.write_job(job), "--backend", backend, "--report", report, *words, **options)
        outcome.report = json.loads(report.read_text()) if report.exists() else None
        return outcome

    def succeed(self, job, *words, **options):
        """Returns the report."""
        outcome = self.run_job(job, *words, **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.report

    def assert_refused(self, outcome, *phrases):
        """Exit status 2, no report, and each phrase in the message."""
        self.assertEqual(outcome.status, 2, outcome.err)
        self.assertIsNone(outcome.report)
        for phrase in phrases:
            self.assertIn(phrase, outcome.err)

    def assert_close(self, got, wanted, tolerance):
        self.assertEqual(len(got), len(wanted))
        for a, b in zip(got, wanted, strict=True):
            self.assertLessEqual(abs(a - b), tolerance * abs(b), f"{a} is not {b}")
