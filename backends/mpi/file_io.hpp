// Communicator::read and write, by collective MPI-IO.
#pragma once

#include "mpi_support.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil::mpi {

/// `ranks` and `communicator` are the same processes.
void read_box(MPI_Comm ranks, Communicator& communicator, const std::string& path, const FileBox& box,
              std::span<std::byte> data);
void write_box(MPI_Comm ranks, Communicator& communicator, const std::string& path, const FileBox& box,
               std::span<const std::byte> data);

}  // namespace trefoil::mpi
