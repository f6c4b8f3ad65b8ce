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

/// Per source, for a Schur complement on fields of `space`. Each of its two hops reads eight links of 12 reals and a
/// clover term of 54 for a site, which a batch shares; and spinors are read three times and written twice. The shared
/// reals need no exponent, which saves a byte in double and in single.
inline double schur_bytes(const Space& space, int sources) {
  constexpr double shared_reals = 2 * (8 * 12 + 54);
  const double bytes = bytes_per_real(space.precision);
  const double packing = space.precision == Precision::half ? 1 : (bytes - 1) / bytes;
  return field_bytes(space) * (5 + packing * shared_reals / (2 * space.components * sources));
}

/// Per source, for one hop that reads so many reals of links at a site.
inline double hop_bytes(const Space& space, int sources, int link_reals) {
  return field_bytes(space) * (2 + link_reals / (2.0 * space.components * sources));
}

/// With `link_reals`, for an operator that has no other data. Without, for twisted clover.
inline double schur_bytes(const Space& space, int sources, std::optional<int> link_reals) {
  return link_reals ? 2 * hop_bytes(space, sources, *link_reals) + field_bytes(space) : schur_bytes(space, sources);
}

}  // namespace trefoil::bench
