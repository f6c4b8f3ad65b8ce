// Communicator::sum.
#pragma once

#include <span>

#include "mpi_support.hpp"

namespace trefoil::mpi {

/// MPI only advises that a reduction give all ranks the same bits, and lets them depend on where the ranks run. Ranks
/// that disagreed on a residual would take different branches and hang. This sum depends on the ranks' numbers alone,
/// and takes log2 of their count in steps. `ranks` carries no other messages.
void sum_over(MPI_Comm ranks, std::span<double> values);

}  // namespace trefoil::mpi
