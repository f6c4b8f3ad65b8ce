"""Quick chains, and a view of the folder that they write."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

from support import BACKEND, COMMAND, CommandTest


def saving(path, every=2, **keys):
    return {"every": every, "task": {"type": "save_gauge", "gauge": "U", "path": path} | keys}


def glue_chain(beta=5.6, steps=10, **keys):
    """A plaquette, and then a chain. A key that is None is left out."""
    level = {"integrator": "omelyan2", "steps": steps, "terms": [{"type": "gauge_action", "beta": beta}]}
    task = {"type": "hmc", "gauge": "U", "seed": 1, "trajectories": 6, "checkpoint": "chain.ildg", "levels": [level]}
    task = {
        key: value for key, value in (task | {"measurements": [saving("conf")]} | keys).items() if value is not None
    }
    nodes = {"U": {"type": "gauge_start", "lattice": [2, 2, 2, 4], "start": "hot"}}
    return {"version": 1, "nodes": nodes, "tasks": [{"type": "plaquette", "gauge": "U"}, task]}


class ChainFolderTest(CommandTest):
    def chain(self, job, *words, **options):
        """The report of the job's last task."""
        return self.succeed(job, *words, **options)["tasks"][-1]

    def names(self, pattern):
        return sorted(path.name for path in self.folder.glob(pattern))

    def files(self):
        """The contents of all files but jobs and reports."""
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.suffix != ".json"}

    def stamps(self):
        return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in self.folder.iterdir()}

    def assert_kept_out(self, job, *phrases, **options):
        """`run` refuses before its first task, `check` refuses too, and no file changes."""
        before = self.files()
        for outcome in self.run_job(job, **options), self.trefoil("check", "job.json", "--backend", BACKEND, **options):
            self.assert_refused(outcome, *phrases)
            self.assertNotIn("[1/", outcome.out)
        self.assertEqual(self.files(), before)

    def start(self, job, awaited):
        """Returns the process once it has made that file."""
        words = ("run", self.write_job(job), "--backend", BACKEND, "--quiet", "--report", "report.json")
        process = subprocess.Popen([COMMAND, *words], cwd=self.folder)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        while not (self.folder / awaited).exists():
            self.assertIsNone(process.poll())
            time.sleep(0.001)
        return process

    @contextmanager
    def paused(self, process):
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        yield
        process.send_signal(signal.SIGCONT)
