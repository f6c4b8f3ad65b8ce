"""What a batch system and a parallel file system see of the command."""

import os
import re
import subprocess

from support import COMMAND, CommandTest, mock, needs_mpi, needs_no_sanitizer, tiny_job


class Slurm(CommandTest):
    def status_as_task(self, script):
        """A shell leads a session, and is the first of four tasks of a step."""
        job = self.write_job(tiny_job())
        step = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "PMI_SIZE": "4", "PMI_RANK": "0"}
        call = ["bash", "-c", f"export SLURM_TASK_PID=$$; {script}", COMMAND, "run", job, "--backend", "cpu"]
        options = {"cwd": self.folder, "capture_output": True, "start_new_session": True, "timeout": 100}
        return subprocess.run(call, env=os.environ | step, check=False, **options).returncode

    def test_a_command_that_is_typed_into_a_steps_shell_runs_alone(self):
        self.assertEqual(self.status_as_task('set -m; "$0" "$@" || exit'), 0)

    def test_a_command_in_a_steps_script_looks_for_the_other_tasks(self):
        self.assertEqual(self.status_as_task('"$0" "$@" || exit'), 2)

    def test_a_launcher_of_another_mpi_is_named_even_if_it_states_no_size(self):
        self.assert_refused(self.run_job(tiny_job(), env={"PALS_RANKID": "1"}), "launcher")


class LoginNode(CommandTest):
    def test_without_a_card_the_messages_say_what_happens_and_what_helps(self):
        no_cards = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
        outcome = self.run_job(tiny_job(), "--device", 1, backend="auto", env=no_cards)
        self.assertIn("device 1 is asked for, but no GPU is usable", outcome.err)
        for gpu in re.findall(r"(?m)^  (cuda|hip) +unusable", self.trefoil("plugins", env=no_cards).out):
            self.assert_refused(
                self.trefoil("check", "job.json", "--backend", gpu, env=no_cards), "add --device-memory"
            )
        self.assert_refused(self.trefoil("check", "job.json", "--device-memory", "nan"), "nan is not a number")


class Traffic(CommandTest):
    def traffic(self, time, *words, **options):
        task = {"type": "force", "gauge": "U", "term": {"type": "gauge_action", "beta": 6}}
        gauge = {"type": "gauge_start", "start": "hot", "lattice": [4, 4, 4, time]}
        return self.succeed({"version": 1, "nodes": {"U": gauge}, "tasks": [task]}, *words, **options)["traffic"]

    def test_a_gauge_force_sends_the_links_of_two_faces(self):
        self.assertEqual(self.traffic(4)["halo_exchanges"], 0)
        forced = self.traffic(4, "--force-halos", "t")
        self.assertGreater(min(forced.values()), 0)
        self.assertEqual(forced["halo_bytes"], forced["halo_exchanges"] * 2 * 4**3 * 4 * 18 * 8)

    @needs_mpi
    def test_a_lone_rank_counts_what_one_of_two_would_send(self):
        self.assertEqual(self.traffic(4, "--force-halos", "t"), self.traffic(8, "--grid", "1,1,1,2", ranks=2))


@needs_mpi
@needs_no_sanitizer
class SharedFiles(CommandTest):
    def opens(self, gauge, task, **variables):
        """The striping factor of each call of MPI_File_open, on either of two ranks."""
        log = self.folder / "opens"
        log.unlink(missing_ok=True)
        plugin = COMMAND.parents[1] / "lib" / "trefoil" / "mpi.so"
        environment = mock("other_mpi") | {"MOCK_MPI_PLUGIN": str(plugin), "MOCK_MPI_LOG": str(log)} | variables
        job = {"version": 1, "nodes": {"U": gauge}, "tasks": [task | {"gauge": "U"}]}
        self.succeed(job, ranks=2, env=environment)
        return [line.split()[-1] for line in log.read_text().splitlines()]

    def test_a_field_of_many_chunks_is_opened_once_and_created_with_stripes(self):
        start = {"type": "gauge_start", "start": "cold", "lattice": [16, 16, 8, 16]}
        save = {"type": "save_gauge", "path": "conf"}
        written = self.opens(start, save)
        self.assertEqual((written.count("-"), set(written)), (2, {"-", "2"}))
        self.assertEqual(self.opens({"type": "gauge_file", "path": "conf"}, {"type": "plaquette"}), ["-", "-"])
        start["lattice"] = [4, 4, 4, 4]
        self.assertEqual(set(self.opens(start, save, TREFOIL_STRIPES="48")), {"-", "48"})
        self.assertEqual(set(self.opens(start, save, TREFOIL_STRIPES="0")), {"-"})
        job = {"version": 1, "nodes": {"U": start}, "tasks": [save | {"gauge": "U"}]}
        self.assertIn('TREFOIL_STRIPES is "many"', self.run_job(job, ranks=2, env={"TREFOIL_STRIPES": "many"}).err)
