// Loops over walkers or points, for a source that is listed as SOURCES for the host and as KERNELS for GPUs.
//
//   struct Kernel {
//     TREFOIL_ANYWHERE void operator()(std::size_t item, Team team) const {
//       for (int j = team.member; j < orbitals; j += team.size) ...
//     }
//   };
#pragma once

#include <cstddef>

#include "trefoil/field/backend.hpp"

#if defined(__CUDACC__) || defined(__HIPCC__)
#include "trefoil/sdk/vendor.hpp"
#define TREFOIL_ANYWHERE __host__ __device__ inline
#else
#define TREFOIL_ANYWHERE inline
#endif

namespace trefoil::slater {

/// The threads that share an item. On the host there is one.
struct Team {
  int member;
  int size;
};

#if defined(__CUDACC__) || defined(__HIPCC__)

template <class Kernel>
__global__ void item_loop(const Kernel kernel, const std::size_t items) {
  const std::size_t item = std::size_t{blockIdx.x} * blockDim.y + threadIdx.y;
  if (item < items) kernel(item, Team{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)});
}

/// Queues kernel(item, team) for the items below `items`. `width` is the most members that an item can keep busy.
template <class Kernel>
void for_each(const Backend& backend, std::size_t items, std::size_t width, const Kernel& kernel) {
  constexpr unsigned threads = 128;
  const unsigned team = width == 1 ? 1 : width < 8 * threads ? 32 : threads;
  const dim3 block(team, threads / team);
  const auto blocks = static_cast<unsigned>((items + block.y - 1) / block.y);
  auto* const stream = static_cast<sdk::vendor::Stream>(backend.native_queue());
  sdk::vendor::check(sdk::vendor::launch<item_loop<Kernel>>(blocks, block, stream, false, kernel, items),
                     "launching a kernel");
}

#else

template <class Kernel>
void for_each(const Backend& backend, std::size_t items, std::size_t width, const Kernel& kernel) {
  constexpr std::size_t setup = 16;           // What an item costs apart from its width.
  constexpr std::size_t least_shared = 4096;  // Less work than this does not pay for waking a thread.
  const int threads = items > 1 && items * (setup + width) >= least_shared ? backend.host_threads() : 1;
#pragma omp parallel for schedule(static) num_threads(threads) if (threads > 1)
  for (std::size_t item = 0; item < items; ++item) kernel(item, Team{0, 1});
}

#endif

}  // namespace trefoil::slater
