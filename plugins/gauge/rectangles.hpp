// The paths that close a link to its plaquettes and its 2 x 1 rectangles.
#pragma once

#include "trefoil/service/dynamics.hpp"
#include "two_rows.hpp"

namespace trefoil {

/// The paths from (1, 0) to (0, 0) on the side S, each with the weight of its loop. A rectangle's is the plaquette's,
/// with one link bent outward.
template <int S, class Links>
TREFOIL_INLINE LinkMatrix closing_paths(const sdk::PlaneOf<Links>& p, LoopWeights weights) {
  const auto plaquette = sdk::broadcast<sdk::LinkReal>(weights.plaquette);
  const auto rectangle = sdk::broadcast<sdk::LinkReal>(weights.rectangle);
  // These two are read anew for each use, since a GPU has registers for six matrices.
  const auto top = [&] { return p.along(1, S, -1); };
  const auto down = [&] { return p.across(0, S, -S); };
  if (weights.rectangle == 0) return plaquette * times(times(p.across(1, 0, S), top()), down());
  LinkMatrix rest = rectangle * times(times(p.along(0, S, -1), p.across(-1, S, -S)), p.along(-1, 0, +1));
  rest = rest + plaquette * down();
  rest = times(top(), rest);
  const LinkMatrix high = times(times(p.across(1, S, S), p.along(1, 2 * S, -1)), p.across(0, 2 * S, -S));
  rest = settled(rest + rectangle * times(high, down()));
  rest = times(p.across(1, 0, S), rest);
  const LinkMatrix wide = times(times(p.along(1, 0, +1), p.across(2, 0, S)), p.along(2, S, -1));
  return rest + rectangle * times(times(wide, top()), down());
}

}  // namespace trefoil
