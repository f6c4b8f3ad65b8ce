// The signs and phases that a staggered hop has beside its link.
#pragma once

#include "trefoil/sdk/boundary_phases.hpp"
#include "trefoil/sdk/link_forces.hpp"

namespace trefoil::hisq {

/// eta_d(x) times the boundary phase of psi(x + steps d), with eta_t = 1, eta_x = (-1)^t, eta_y = (-1)^(t + x) and
/// eta_z = (-1)^(t + x + y).
TREFOIL_INLINE sdk::Cx<sdk::LinkReal> hop_factor(const sdk::BoundaryPhases& phases, sdk::Site<sdk::link_lanes> site,
                                                 int part, int d, int steps) {
  sdk::Int<sdk::link_lanes> sum{};
  TREFOIL_UNROLL
  for (int e = 0; e < dimensions; ++e) {
    if ((e + 1) % dimensions < (d + 1) % dimensions) sum += phases.global_coordinate(site, part, e);
  }
  return sdk::convert<double>(1 - 2 * (sum & 1)) * phases.of_hop(site, part, d, steps);
}

}  // namespace trefoil::hisq
