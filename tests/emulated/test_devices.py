"""The command on the backend hip-emulated, which has two cards."""

from support import COMMAND, CommandTest, mock, needs_mpi, pion_job, tiny_job

EMULATED = {"backend": "hip-emulated"}


def halo_job():
    job = tiny_job()
    job["nodes"]["U"]["lattice"] = [2, 2, 2, 4]
    job["tasks"] = [{"type": "pion_correlator", "operator": "M", "solver": "solver"}]
    job["nodes"]["solver"]["tolerance"] = 1e-10
    return job


class Devices(CommandTest):
    def test_the_option_chooses_the_card(self):
        self.assertIn("card 0", self.succeed(tiny_job(), **EMULATED)["device"])
        self.assertIn("card 1", self.succeed(tiny_job(), "--device", 1, **EMULATED)["device"])
        self.assert_refused(self.run_job(tiny_job(), "--device", 2, **EMULATED), "no device 2", "devices 0 to 1")

    def test_a_job_is_sized_for_an_absent_card_as_on_a_present_one(self):
        def check(*words):
            outcome = self.trefoil("check", self.write_job(pion_job()), *words)
            self.assertEqual(outcome.status, 0, outcome.err)
            return outcome.err

        present = check("--backend", "hip-emulated")
        self.assertIn(present[present.index("It needs") :], check("--backend", "hip-emulated", "--device-memory", 4))
        self.assertIn("on that card, the job needs", check("--backend", "hip-emulated", "--device-memory", 0.001))
        refused = self.trefoil("check", "job.json", "--backend", "reference", "--device-memory", 4)
        self.assert_refused(refused, "it is no GPU")

    @needs_mpi
    def test_a_variable_is_believed_only_under_its_own_mpi(self):
        posing = mock("other_mpi") | {"MOCK_MPI_PLUGIN": str(COMMAND.parents[1] / "lib" / "trefoil" / "mpi.so")}
        cray = {"MOCK_MPI_VERSION": "MPI VERSION    : CRAY MPICH version 8.1.29.34 (ANL base 3.4a2)"}
        mpich = {"MOCK_MPI_VERSION": "MPICH Version: 4.2.1"}
        enabled = {"MPICH_GPU_SUPPORT_ENABLED": "1"}
        job = halo_job()
        job["tasks"] = []
        for environment, path in (
            (mpich | enabled, "staged"),
            (mpich | {"MOCK_MPI_HIP": "1"}, "direct"),
            (cray, "staged"),
            (cray | enabled, "direct"),
            (cray | enabled | {"TREFOIL_GPU_AWARE_MPI": "0"}, "staged"),
        ):
            with self.subTest(environment):
                self.assertEqual(self.succeed(job, ranks=2, env=posing | environment, **EMULATED)["halo_path"], path)
        unclear = self.run_job(job, ranks=2, env={"TREFOIL_GPU_AWARE_MPI": "yes"}, **EMULATED)
        self.assert_refused(unclear, 'TREFOIL_GPU_AWARE_MPI is "yes"')


class Transport(CommandTest):
    """Against tests/emulated/rccl.cpp."""

    @needs_mpi
    def test_queued_halos_and_sums_give_the_result_of_the_reference(self):
        right = self.succeed(halo_job(), backend="reference")["tasks"][0]["correlator"]
        environment = {"TREFOIL_TRANSPORT": "nccl", "LD_LIBRARY_PATH": str(COMMAND.parents[1] / "lib" / "test_mocks")}
        for ranks in 1, 2:
            report = self.succeed(halo_job(), "--force-halos", "xt", ranks=ranks, env=environment, **EMULATED)
            self.assertEqual(report["halo_path"], "rccl")
            self.assert_close(report["tasks"][0]["correlator"], right, 1e-8)

    def test_an_unknown_transport_is_refused(self):
        self.assert_refused(self.run_job(halo_job(), env={"TREFOIL_TRANSPORT": "ucx"}, **EMULATED), "use mpi or nccl")


class PlantedFaults(CommandTest):
    """The backend's own code, with all its barriers or all its waits between queues left out."""

    def check_that_it_needs(self, call, job, result_of, **options):
        def result(**more):
            outcome = self.run_job(job, **EMULATED, **options, **more)
            return result_of(outcome.report["tasks"]) if outcome.status == 0 else []

        right = result_of(self.succeed(job, backend="reference")["tasks"])
        self.assert_close(result(), right, 1e-8)
        with self.assertRaises(AssertionError):
            self.assert_close(result(env={"EMULATED_HIP_OMITS": call}), right, 1e-8)

    def test_without_barriers_the_result_is_wrong(self):
        job = tiny_job()
        fields = [job["nodes"]["U"] | {"lattice": [8, 8, 8, 8], "seed": seed} for seed in range(8)]
        job["tasks"] = [{"type": "plaquette", "gauge": field} for field in fields]  # Several waves have terms to sum.
        self.check_that_it_needs("__syncthreads", job, lambda tasks: [task["plaquette"] for task in tasks])

    @needs_mpi
    def test_without_waits_between_queues_the_result_is_wrong(self):
        self.check_that_it_needs("hipStreamWaitEvent", halo_job(), lambda tasks: tasks[0]["correlator"], ranks=2)
