"""Results in HDF5, through kills, damage and growth. tests/python opens them with h5py and xarray."""

import random
import signal
import subprocess
import time
import unittest

from campaign_support import SUFFIXES, CampaignTest
from support import BACKEND, COMMAND, TEST_PLUGINS, mock, needs_no_sanitizer


def counting(last, output="results/{conf}.h5"):
    values = [{"for": {"i": {"from": 1, "to": 50}}, "i": "$i"}]
    results = {"plaquette": "$conf / 8", "correlator": ["$conf + 9", 4, 2, 4], "values": values}
    return {
        "version": 1,
        "for": {"conf": {"from": 1000, "to": 999 + last}},
        "output": output,
        "tasks": [{"type": "echo", "results": results}],
    }


@unittest.skipUnless("h5" in SUFFIXES, "built without libhdf5")
class Hdf5(CampaignTest):
    def plotted(self, job):
        self.finish("plot", job, "-o", "plot.svg")
        return (self.folder / "plot.svg").read_text()

    def test_kills_at_any_time_leave_finished_configurations_as_they_are(self):
        job, generator, finished = counting(100), random.Random(1), {}
        words = [COMMAND, "run", self.write_job(job), "-q", "--backend", BACKEND, *TEST_PLUGINS]
        for _ in range(8):
            with subprocess.Popen(words) as run:
                while run.poll() is None and len(list(self.folder.glob("results/*.h5"))) == len(finished):
                    time.sleep(0.001)
                time.sleep(generator.uniform(0, 0.005))
                run.kill()
            now = {name: data for name, data in self.results().items() if name.endswith(".h5")}
            self.assertEqual(now, now | finished)
            self.assertTrue(finished or run.returncode == -signal.SIGKILL)
            finished = now
        self.assertIn(f"{len(finished)} done before", self.finish("run", job).out)
        self.assertEqual(self.results(), self.results() | finished)
        self.assertEqual(list(self.results()), [f"{conf}.h5" for conf in range(1000, 1100)])
        unbroken = counting(100, "unbroken/{conf}.json")
        self.finish("run", unbroken)
        self.assertEqual(self.plotted(job), self.plotted(unbroken))

    @needs_no_sanitizer
    def test_a_full_disk_ends_the_run_and_damages_nothing(self):
        job = counting(3, "{conf}.h5")
        outcome = self.command("run", job, env=mock("failing_disk") | {"TREFOIL_TEST_FULL_AT": "4"})
        self.assertEqual(outcome.status, 1)
        self.assertIn("cannot write 1001.h5: No space left", outcome.err)
        self.assertIn("1 done before, and 2 done now", self.finish("run", job).out)

    def test_a_damaged_file_is_named_and_kept(self):
        self.finish("run", counting(2))
        path = self.folder / "results" / "1001.h5"
        for damaged in (path.read_bytes()[:3000], b""):
            path.write_bytes(damaged)
            for name in ("run", "plot"):
                outcome = self.command(name, counting(3))
                self.assert_refused(outcome, "1001.h5 is damaged", "Move results/1001.h5 away")
                self.assertEqual(len(outcome.err.splitlines()), 1)
            self.assertEqual(path.read_bytes(), damaged)

    def test_a_file_does_not_grow_with_the_campaign(self):
        self.finish("run", counting(1))
        size = len(self.results()["1000.h5"])
        self.finish("run", counting(30))
        self.assertLess(max(map(len, self.results().values())), 1.2 * size)

    def test_one_file_is_plotted_as_a_report_and_many_by_their_job(self):
        self.finish("run", counting(7))
        self.trefoil("plot", "results/1000.h5", "-o", "one.svg")
        self.assertIn("<title>0, 1009</title>", (self.folder / "one.svg").read_text())
        self.assert_refused(self.trefoil("plot", *self.folder.glob("results/*")), "plot its job")


if __name__ == "__main__":
    unittest.main()
