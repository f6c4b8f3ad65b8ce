// How a GPU spreads a doublet over its threads. A row of 32 threads takes half a packet: its first 16 threads have the
// first flavour of those sites, and the others the second. So both read a link or a clover block in one access.
#pragma once

#include "trefoil/sdk/launch.hpp"

namespace trefoil::twisted_clover {

inline constexpr int lanes_per_flavour = 16;

#if TREFOIL_GPU
TREFOIL_INLINE int lane_flavour() { return static_cast<int>(threadIdx.x) / lanes_per_flavour; }

/// The value of the thread with the same site. The whole row has to call it.
template <class R>
TREFOIL_INLINE sdk::Cx<R> of_other_flavour(const sdk::Cx<R>& value) {
  return {sdk::vendor::swap_with(value.re, lanes_per_flavour), sdk::vendor::swap_with(value.im, lanes_per_flavour)};
}

/// Runs a kernel for half packets: an item is one half of the packet, for one source. Threads beyond the last site run
/// too, on the padding of the tile.
template <class Kernel>
struct InFlavourLanes : Kernel {
  void launch(const Backend& backend, sdk::Range range, int sources, sdk::Partials partials) const {
    range.sites = sdk::packets_of<1>(range.sites) * sdk::packet_sites<1>;
    sdk::for_each(backend, range, 2 * sources, *this, partials);
  }

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> thread, int item) const {
    const sdk::Site<1> site{thread.index + (item % 2 - lane_flavour()) * lanes_per_flavour};
    const sdk::Term<1> norm = this->run(site, item / 2, lane_flavour());
    return site.index < this->hop.geometry.sites[this->hop.part] ? norm : sdk::Term<1>{};
  }
};
#else
int lane_flavour();  // Named only in code that a CPU discards.
#endif

}  // namespace trefoil::twisted_clover
