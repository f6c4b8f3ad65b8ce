// Where sites are, relative to open boundaries.
#pragma once

#include "trefoil/sdk/geometry.hpp"

namespace trefoil::twisted_clover {

class OpenSlices {
 public:
  OpenSlices(const Lattice& lattice, bool open) : geometry_(lattice), open_(open) {}

  /// How many slices lie between the time of a site, moved by `shift`, and the nearer boundary. Without boundaries,
  /// many.
  template <int L>
  TREFOIL_INLINE sdk::Int<L> depth(sdk::Site<L> site, int part, int shift = 0) const {
    if (!open_) return sdk::broadcast<sdk::Int<L>>(geometry_.global[time_direction]);
    const sdk::Int<L> t = geometry_.point(site, part).x[time_direction] + geometry_.origin[time_direction] + shift;
    return sdk::min(t, geometry_.global[time_direction] - 1 - t);
  }

 private:
  sdk::Geometry geometry_;
  bool open_;
};

}  // namespace trefoil::twisted_clover
