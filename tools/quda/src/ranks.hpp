#pragma once

#include <array>
#include <optional>
#include <span>

#include "quda.h"

namespace trefoil_quda {

using Coordinates = std::array<int, 4>;

/// The host's processes. A grid of one makes no use of MPI.
class Ranks {
 public:
  /// Numbers them as Trefoil does, with x fastest.
  void arrange(const Coordinates& grid, QudaCommsMap map, void* data);
  void release();

  const Coordinates& grid() const { return grid_; }
  int count() const { return grid_[0] * grid_[1] * grid_[2] * grid_[3]; }

  /// As trefoil_create takes it.
  const int* communicator() const { return handle_ ? &*handle_ : nullptr; }

  /// Gives all ranks the values of one.
  void broadcast(std::span<double> values, int from) const;

 private:
  Coordinates grid_{1, 1, 1, 1};
  std::optional<int> handle_;
};

/// Whether this is rank 0 of MPI_COMM_WORLD, or MPI is not running.
bool is_first_process();

[[noreturn]] void end_all_processes(int status);

}  // namespace trefoil_quda
