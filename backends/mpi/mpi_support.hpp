// Small wrappers of MPI's C interface.
#pragma once

#include <mpi.h>

#include <array>
#include <limits>
#include <stdexcept>
#include <string>

namespace trefoil::mpi {

inline void check(int status, const std::string& action) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(status, reason.data(), &length);
  throw std::runtime_error(action + ": " + reason.data());
}

/// MPI counts in int.
inline int count_of(std::size_t size) {
  if (size > std::numeric_limits<int>::max()) throw std::runtime_error("a message exceeds 2 GiB; use more ranks");
  return static_cast<int>(size);
}

}  // namespace trefoil::mpi
