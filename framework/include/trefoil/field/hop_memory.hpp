// What an operator's `workspace` has to count for its halos.
#pragma once

#include "trefoil/field/field.hpp"

namespace trefoil {

/// The buffers of `sdk::sweep` for one field of this space, if a site sends so many numbers from each of `depth`
/// layers.
inline std::size_t hop_halo_bytes(const Space& space, int sent_components, int depth = 1) {
  constexpr std::int64_t largest_packet = 32;
  const Lattice& lattice = *space.lattice;
  std::size_t slots = 0;
  for (int d = 0; d < dimensions; ++d) {
    const std::int64_t face = depth * volume(lattice.local()) / lattice.local()[d] / lattice.parts();
    if (lattice.has_halo(d)) slots += 2 * ((face + largest_packet - 1) / largest_packet * largest_packet);
  }
  // In half, a scale goes with every three numbers or more.
  const std::size_t bytes_of_three = space.precision == Precision::double_  ? 48
                                     : space.precision == Precision::single ? 24
                                                                            : 16;
  return 2 * slots * sent_components * bytes_of_three / 3;
}

}  // namespace trefoil
