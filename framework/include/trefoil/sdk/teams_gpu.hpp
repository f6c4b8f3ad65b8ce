// Running a kernel whose items work together, on CUDA and HIP.
//
// A team is a block of threads that takes one packet of sites, with a row for each of its items. It suits items that
// have costly work in common, such as decoding links: the rows share that out, and keep the results in shared memory.
//
//   struct Hop {
//     struct Shared { ... };
//     TREFOIL_INLINE Term<1> operator()(Site<1> site, int item, Shared& shared) const { ... }
//   };
//
// No thread may miss a barrier, so the kernel also runs on the padding of the last packet. Its Term is dropped there.
#pragma once

#include "trefoil/sdk/launch.hpp"

namespace trefoil::sdk {

/// Two teams of this size fit a multiprocessor, with 80 registers a thread.
inline constexpr int largest_team = 12;

TREFOIL_INLINE int team_row() { return static_cast<int>(threadIdx.y); }
TREFOIL_INLINE int team_size() { return static_cast<int>(blockDim.y); }

/// This thread's site in a View of shared memory, which has one tile.
TREFOIL_INLINE Site<1> team_site() { return {static_cast<int>(threadIdx.x)}; }

template <class Kernel>
__global__ void TREFOIL_LAUNCH_BOUNDS(largest_team* packet_sites<1>, 2)
    team_loop(TREFOIL_KERNEL_ARGUMENT Kernel kernel, const Range range, const int first, const Partials partials) {
  vendor::await_earlier_kernels();
  __shared__ typename Kernel::Shared shared;
  const int packet = range.packets != nullptr ? range.packets[blockIdx.x] : static_cast<int>(blockIdx.x);
  const Site<1> site{packet * packet_sites<1> + team_site().index};
  const int item = first + team_row();
  const Cx<double> term = kernel(site, item, shared);
  if (partials.data == nullptr) return;
  const Cx<double> sum = packet_sum(site.index < range.sites ? term : Cx<double>{});
  if (threadIdx.x == 0) partials.data[item * partials.item_stride + packet] = sum;
}

/// As `for_each`. Consecutive items form as few teams of at most `size` as there can be, of about equal size.
template <class Kernel>
void for_each_in_teams(const Backend& backend, Range range, int items, const Kernel& kernel, Partials partials = {},
                       int size = largest_team) {
  if (range.packets == nullptr) range.packet_count = packets_of<1>(range.sites);
  const int teams = range.packet_count == 0 ? 0 : (items + size - 1) / size;
  for (int n = 0; n < teams; ++n) {
    const int first = n * items / teams;
    const dim3 block(packet_sites<1>, (n + 1) * items / teams - first);
    launch_blocks<team_loop<Kernel>>(backend, {dim3(range.packet_count), block}, kernel, range, first, partials);
  }
}

}  // namespace trefoil::sdk
