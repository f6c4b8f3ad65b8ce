// The schemes of integration, and the keys of `levels` that choose them.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/gauge/tunable_chain.hpp"

namespace trefoil::hmc {

/// Reads a task's key `levels`.
std::vector<TimeScale> time_scales_of(const Config& config);

/// The value of `levels` for these time scales, each with its list of terms.
Json levels_of(const std::vector<TimeScale>& scales, const std::vector<Json>& terms);

/// Every scheme, and omelyan2 for several lambda.
std::vector<Scheme> schemes_to_try();

}  // namespace trefoil::hmc
