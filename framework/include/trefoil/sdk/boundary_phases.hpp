// The fermions' boundary phases, for kernels that store them with the links.
#pragma once

#include "trefoil/sdk/algebra.hpp"
#include "trefoil/sdk/geometry.hpp"

namespace trefoil::sdk {

class BoundaryPhases {
 public:
  /// `phases` is as from `boundary_phases`.
  BoundaryPhases(const Lattice& lattice, const std::array<Complex, 4>& phases) : geometry_(lattice) {
    for (int d = 0; d < dimensions; ++d) phases_[d] = {phases[d].real(), phases[d].imag()};
  }

  /// Of local sites.
  template <int L>
  TREFOIL_INLINE Int<L> global_coordinate(Site<L> site, int part, int d) const {
    const Point<L> point = geometry_.point(site, part);
    const auto [x, y, z, t] = point.x;  // A choice among addresses would put the point into memory.
    const Int<L> spatial = d == 0 ? +x : d == 1 ? +y : +z;
    return (d == time_direction ? +t : spatial) + geometry_.origin[d];
  }

  /// The factor of psi(x + steps d) in the row of x, for up to four steps either way.
  template <int L>
  TREFOIL_INLINE Cx<Simd<double, L>> of_hop(Site<L> site, int part, int d, int steps) const {
    using R = Simd<double, L>;
    const Int<L> target = global_coordinate(site, part, d) + steps;
    const Cx<R> phase = broadcast<R>(steps > 0 ? phases_[d] : conj(phases_[d]));
    Cx<R> factor = broadcast<R>(Cx<double>{1, 0});
    TREFOIL_UNROLL
    for (int turn = 0; turn < 2; ++turn) {
      const Mask<L> crosses =
          steps > 0 ? target >= (turn + 1) * geometry_.global[d] : target < -turn * geometry_.global[d];
      const Cx<R> turned = phase * factor;
      factor = {select(crosses, turned.re, factor.re), select(crosses, turned.im, factor.im)};
    }
    return factor;
  }

 private:
  Geometry geometry_;
  Cx<double> phases_[4];
};

}  // namespace trefoil::sdk
