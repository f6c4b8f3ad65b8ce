// The start of a field of colour matrices.
#pragma once

#include <vector>

#include "trefoil/field/field_access.hpp"

namespace trefoil {

/// Sets each 3 x 3 matrix of a field on all sites to 1.
inline void fill_unit(const Field& matrices) {
  const Coordinate& extents = matrices.lattice().local();
  const std::int64_t slice_sites = volume(extents) / extents[time_direction];
  std::vector<Complex> slice(slice_sites * matrices.space().components);
  for (std::size_t first = 0; first < slice.size(); first += 9) slice[first] = slice[first + 4] = slice[first + 8] = 1;
  for (int t = 0; t < extents[time_direction]; ++t) upload(matrices, slice, t * slice_sites);
}

}  // namespace trefoil
