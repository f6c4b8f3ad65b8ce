// Getting a Communicator from MPI, which libtrefoil does not link.
#pragma once

#include <memory>

#include "trefoil/core/registry.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil {

/// The service of the mpi plugin.
class Mpi : public Component {
 public:
  static constexpr const char* service = "mpi";

  /// All processes. If MPI is not yet initialised, the communicator initialises it, and finalises it when destroyed.
  virtual std::shared_ptr<Communicator> world() const = 0;

  /// A duplicate of a host program's communicator, given as `MPI_Comm_c2f(communicator)`.
  virtual std::shared_ptr<Communicator> adopt(int fortran_handle) const = 0;
};

/// Throws an InputError if the plugin is not installed, or does not load.
std::shared_ptr<const Mpi> load_mpi(const Registry& registry);

/// What mpirun, srun or their like have told this process through its environment.
struct Launch {
  bool launched = false;
  int rank = 0;
  int size = 0;  ///< Zero if the launcher does not say.
};

Launch find_launch();

/// All launched processes, or this one alone if there is no launcher. Throws an InputError if several were launched and
/// cannot be joined, since each would then run the whole job.
std::shared_ptr<Communicator> join_launched_processes(const Registry& registry);

}  // namespace trefoil
