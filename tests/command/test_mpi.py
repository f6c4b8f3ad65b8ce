"""The command under a launcher."""

import json
import os
import shutil
import subprocess
import unittest

from support import BACKEND, COMMAND, DATA, MPI_ENVIRONMENT, MPIRUN, CommandTest, needs_mpi, pion_job

CORRELATOR = json.loads((DATA / "tmlqcd_values.json").read_text())["cases"][0]["correlator"]


class Launcher(CommandTest):
    @needs_mpi
    def test_the_grid_is_chosen_and_one_rank_speaks(self):
        for ranks in (2, 4):
            outcome = self.run_job(pion_job(), ranks=ranks)
            self.assertEqual(outcome.status, 0, outcome.err)
            self.assertEqual(outcome.report["ranks"], ranks)
            self.assertEqual(outcome.out.count("C(t)"), 1)
            self.assert_close(outcome.report["tasks"][1]["correlator"], CORRELATOR, 1e-10)

    @needs_mpi
    def test_three_ranks_give_the_answer_of_one(self):
        job = pion_job()
        job["nodes"]["U"] = {"type": "gauge_start", "lattice": [4, 6, 2, 4], "start": "hot", "seed": 5}
        alone, spread = (self.succeed(job, ranks=ranks) for ranks in (1, 3))
        self.assertEqual(spread["nodes"]["/nodes/U"]["grid"], [1, 3, 1, 1])
        self.assert_close(spread["tasks"][1]["correlator"], alone["tasks"][1]["correlator"], 1e-10)

    @needs_mpi
    def test_a_grid_that_does_not_fit_gets_ones_that_do(self):
        outcome = self.run_job(pion_job(), "--grid", "4,1,1,1", ranks=4)
        self.assert_refused(outcome, "does not split the lattice 4x4x4x8", "1,1,1,4", "1,1,2,2")
        self.assertEqual(outcome.err.count("does not split"), 1)
        self.assert_refused(self.run_job(pion_job(), ranks=3), "no grid of 3 ranks fits", "2 (--grid 1,1,1,2)")

    @needs_mpi
    def test_a_failure_on_some_ranks_ends_all_with_one_message(self):
        plugins = COMMAND.parents[1] / "lib" / "test_plugins"
        for first in (0, 1, 2):
            job = {"version": 1, "tasks": [{"type": "fail_on_rank", "from": first}]}
            outcome = self.run_job(job, "--plugin-path", plugins, ranks=3)
            self.assertEqual(outcome.status, 1)
            self.assertEqual(outcome.err.count("a planted failure"), 1, outcome.err)

    @needs_mpi
    def test_no_convergence_gives_status_3_and_a_report(self):
        outcome = self.run_job(pion_job(), "--set", "/nodes/solver/solver/max_iterations=3", ranks=2)
        self.assertEqual((outcome.status, outcome.err.count("not converged")), (3, 1))
        self.assertFalse(outcome.report["complete"])

    def test_under_a_launcher_without_the_plugin_it_refuses(self):
        (self.folder / "bin").mkdir()
        shutil.copy(COMMAND, self.folder / "bin")
        shutil.copytree(COMMAND.parents[1] / "lib", self.folder / "lib", ignore=shutil.ignore_patterns("mpi.*"))
        call = [self.folder / "bin" / "trefoil", "run", self.write_job(pion_job()), "--backend", "cpu"]
        for environment, status in (
            ({"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}, 2),
            ({"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}, 2),
            ({"PMI_SIZE": "2", "PMI_RANK": "0"}, 2),
            ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, 0),  # a batch script, before srun
        ):
            done = subprocess.run(
                call, env=environment | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True, check=False
            )
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertEqual("the mpi plugin cannot be used" in done.stderr, status == 2)


@needs_mpi
class Disagreement(CommandTest):
    def launch(self, first, second, *common):
        """Each rank gets its own words, after the same job."""
        field = {"type": "gauge_start", "lattice": [4, 4, 4, 4], "start": "hot"}
        self.job = {"version": 1, "nodes": {"U": field}, "tasks": [{"type": "plaquette", "gauge": "U"}]}
        start = ("-n", "1", COMMAND, "run", self.write_job(self.job), "--backend", BACKEND, *common)
        call = [MPIRUN, *start, *first, ":", *start, *second]
        environment = os.environ | MPI_ENVIRONMENT
        return subprocess.run(call, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=60)

    def test_ranks_with_different_jobs_or_options_are_refused(self):
        for first, second, phrase in (
            (
                ["--set", "/nodes/U/seed=1"],
                ["--set", "/nodes/U/seed=2"],
                "/nodes/U/seed is 1 on rank 0 and 2 on rank 1",
            ),
            ([], ["--force-halos", "x"], "--force-halos is absent on rank 0"),
            (["--report", "a.json"], ["--report", "b.json"], "--report is"),
        ):
            done = self.launch(first, second)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(phrase, done.stderr)
            self.assertIn("--alone", done.stderr)

    def test_alone_gives_each_rank_its_own_result(self):
        words = [("--set", f"/nodes/U/seed={seed}") for seed in (1, 2)]
        done = self.launch([*words[0], "--report", "0.json"], [*words[1], "--report", "1.json"], "--alone")
        self.assertEqual(done.returncode, 0, done.stderr)
        for rank, own in enumerate(words):
            (task,) = json.loads((self.folder / f"{rank}.json").read_text())["tasks"]
            self.assertEqual(task["plaquette"], self.succeed(self.job, *own)["tasks"][0]["plaquette"])


if __name__ == "__main__":
    unittest.main()
