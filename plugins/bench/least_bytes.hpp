// The least memory traffic of the Dirac operators, for the bounds that the benchmarks report.
#pragma once

#include <optional>

#include "trefoil/field/field.hpp"

namespace trefoil::bench {

constexpr int bytes_per_real(Precision precision) {
  return precision == Precision::double_ ? 8 : precision == Precision::single ? 4 : 2;
}

/// Of one field, over all ranks, without the scales of half precision.
inline double field_bytes(const Space& space) {
  const double sites = static_cast<double>(volume(space.lattice->global())) / (space.sites == Sites::all ? 1 : 2);
  return 2 * space.components * bytes_per_real(space.precision) * sites;
}

/// Per source, for one hop that reads so many reals at a site besides its vectors. A batch shares those. They need no
/// exponent, which saves a byte in double and in single.
inline double hop_bytes(const Space& space, int sources, int shared_reals) {
  const double bytes = bytes_per_real(space.precision);
  const double packing = space.precision == Precision::half ? 1 : (bytes - 1) / bytes;
  return field_bytes(space) * (2 + packing * shared_reals / (2.0 * space.components * sources));
}

/// Per source, for a Schur complement: two hops, and its diagonal reads one vector more. Without `link_reals` it is
/// that of twisted clover, whose hop has eight links of 12 reals and a clover term of 54.
inline double schur_bytes(const Space& space, int sources, std::optional<int> link_reals = std::nullopt) {
  return 2 * hop_bytes(space, sources, link_reals.value_or(8 * 12 + 54)) + field_bytes(space);
}

}  // namespace trefoil::bench
