#include "host_threads.hpp"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace trefoil {

int thread_count(const Communicator& communicator) {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / communicator.local_size();
  return std::clamp(share, 1, omp_get_max_threads());
}

}  // namespace trefoil
