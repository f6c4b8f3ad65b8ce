// Open boundaries in time: U_t is zero on the slice T - 1, and quark fields vanish on the slices 0 and T - 1.
#pragma once

#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/linear/operator.hpp"

namespace trefoil {

/// Whether a global time is that of one of the two boundary slices.
inline bool on_boundary(const Lattice& lattice, int time) {
  return time == 0 || time == lattice.global()[time_direction] - 1;
}

/// Whether the operator has a derivative, and the links behind it are open.
bool has_open_boundaries(const Operator& op);

/// The improvement coefficient at a key, or 1 if that is absent. Throws an InputError if it is another number, and the
/// links have no boundary.
double boundary_coefficient(const Config& config, std::string_view key, const GaugeField& gauge);

/// Sets the matrices along time on the last slice to zero, in links or in a force.
void cut_time_links(const Field& links);

/// Sets a field on all sites to zero on both boundary slices.
void clear_boundary_slices(const Field& field);

/// GaugeKernels::project_to_su3 for links that are to become those of `gauge`. If that is open, they are cut.
void project_links(const GaugeKernels& kernels, const Field& links, const GaugeField& gauge);

}  // namespace trefoil
