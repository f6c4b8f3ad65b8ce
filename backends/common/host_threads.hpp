// The threads of the host that one rank may use.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "trefoil/field/communicator.hpp"

namespace trefoil {

/// Unless the user has chosen, the ranks on a machine share its cores.
inline int thread_count(const Communicator& communicator) {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / communicator.local_size();
  return std::clamp(share, 1, omp_get_max_threads());
}

}  // namespace trefoil
