#include "trefoil/core/launcher.hpp"

#include <unistd.h>

#include <cstdlib>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

int number(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : -1;
}

/// The shell of `srun --pty` or `salloc` is a task of a step, and its commands inherit all that says so. That task
/// leads a session with a terminal, in which a shell gives each command a process group of its own.
bool typed_into_srun_shell() {
  const pid_t task = number("SLURM_TASK_PID");
  const bool by_own_launcher = number("MPI_LOCALNRANKS") > 0 || number("PALS_RANKID") >= 0;
  return task == getsid(0) && task != getpgrp() && !by_own_launcher;
}

}  // namespace

std::shared_ptr<const Mpi> load_mpi(const Registry& registry) {
  const Offer& offer = load_offer(registry.provider(Mpi::service, nullptr), Mpi::service);
  return std::static_pointer_cast<const Mpi>(offer.make_service(nullptr));
}

Launch find_launch() {
  const auto launch_by = [](const char* rank, const char* size) {
    return Launch{true, std::max(number(rank), 0), number(size)};
  };
  for (const auto& [rank, size] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"}}) {
    if (number(size) > 0) return launch_by(rank, size);
  }
  if (typed_into_srun_shell()) return {};
  // Slurm sets SLURM_PROCID in a batch script too, but the step's size only under srun.
  for (const auto& [rank, size] : {std::pair{"PMI_RANK", "PMI_SIZE"}, {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (number(size) > 0) return launch_by(rank, size);
  }
  for (const char* rank : {"PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"}) {
    if (number(rank) >= 0) return {true, number(rank), 0};
  }
  return {};
}

std::shared_ptr<Communicator> join_launched_processes(const Registry& registry) {
  const Launch launch = find_launch();
  if (!launch.launched || launch.size == 1) return single_process();
  std::shared_ptr<const Mpi> mpi;
  try {
    mpi = load_mpi(registry);
  } catch (const InputError& error) {
    throw InputError(
        text("started by a launcher, but the mpi plugin cannot be used ({}); each process would run the "
             "whole job. Build Trefoil with MPI, or start it without the launcher",
             error.what()));
  }
  std::shared_ptr<Communicator> world = mpi->world();
  if ((launch.size > 0 && world->size() != launch.size) || world->size() <= launch.rank) {
    throw InputError(text(
        "MPI joined only {} of the launched processes; use the launcher of the MPI library that Trefoil was built with",
        world->size()));
  }
  return world;
}

}  // namespace trefoil
