// What the tasks with a unit point source for each component share.
#pragma once

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil {

/// The task's key `site`, or the origin. Throws an InputError if quarks do not live there.
inline Coordinate source_site(const Config& config, const SourceLoop& loop) {
  if (loop.space().sites != Sites::all) config.fail("operator", "a correlator needs an operator on all sites");
  const Coordinate site = config.find<Coordinate>("site").value_or(Coordinate{});
  const Coordinate& extents = loop.space().lattice->global();
  for (int d = 0; d < dimensions; ++d) {
    if (site[d] < extents[d]) continue;
    config.fail("site", text("{} = {} is outside the lattice {}; use 0 to {}", axis_names[d], site[d],
                             to_string(extents), extents[d] - 1));
  }
  loop.require_inside(site[time_direction], config.path("site"));
  return site;
}

/// Adds |psi|^2 on each slice, with time counted from the site.
inline void add_squares(std::vector<double>& correlator, const Field& psi, const Coordinate& site) {
  const std::vector<Complex> slices = dot_by_time(psi, psi);
  correlator.resize(slices.size());
  for (std::size_t t = 0; t < slices.size(); ++t)
    correlator[t] += slices[(site[time_direction] + t) % slices.size()].real();
}

}  // namespace trefoil
