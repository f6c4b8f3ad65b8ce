// How a kernel names the sites that it reads and writes. Indices count within one part of a lattice.
#pragma once

#include "trefoil/sdk/simd.hpp"

namespace trefoil::sdk {

/// L consecutive sites, from a multiple of L on. The last ones of a part may be padding, which is safe to read and
/// write.
template <int L>
struct Site {
  int index;
};

/// Any L sites. They can only be read.
template <int L>
struct Scattered {
  Int<L> indices;
};

}  // namespace trefoil::sdk
