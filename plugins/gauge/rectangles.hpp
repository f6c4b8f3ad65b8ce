// The paths that close a link to its plaquettes and its 2 x 1 rectangles.
#pragma once

#include "trefoil/service/dynamics.hpp"
#include "two_rows.hpp"

namespace trefoil {

/// The paths from (1, 0) to (0, 0) on the side S, each with the weight of its loop. A rectangle's is the plaquette's,
/// with one link bent outward.
template <int S>
TREFOIL_INLINE LinkMatrix closing_paths(const sdk::LinkPlane& p, LoopWeights weights) {
  const auto plaquette = sdk::broadcast<sdk::LinkReal>(weights.plaquette);
  const auto rectangle = sdk::broadcast<sdk::LinkReal>(weights.rectangle);
  const LinkMatrix top = p.along(1, S, -1);
  const LinkMatrix down = p.across(0, S, -S);
  if (weights.rectangle == 0) return plaquette * times(p.across(1, 0, S), times(top, down));
  LinkMatrix rest = times(top, times(times(p.along(0, S, -1), p.across(-1, S, -S)), p.along(-1, 0, +1)));
  rest = rest + times(times(times(p.across(1, S, S), p.along(1, 2 * S, -1)), p.across(0, 2 * S, -S)), down);
  const LinkMatrix corner = times(top, down);
  const LinkMatrix up_first = times(p.across(1, 0, S), plaquette * corner + rectangle * rest);
  const LinkMatrix bent_up = times(p.along(1, 0, +1), times(p.across(2, 0, S), times(p.along(2, S, -1), corner)));
  return up_first + rectangle * bent_up;
}

}  // namespace trefoil
