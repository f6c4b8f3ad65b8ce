// Ending a parallel run after an error, with one message and without a hang.
#pragma once

#include "mpi_support.hpp"

namespace trefoil::mpi {

/// Called by each rank that has failed, on a communicator that is used for nothing else. If all ranks arrive, the first
/// prints its message and all return. Otherwise the lowest that did arrive prints its own, and aborts the run.
void say_last_words(MPI_Comm ranks, int status, const std::string& message);

}  // namespace trefoil::mpi
