// The levels of a multigrid node: what the job states, checked, and the rest chosen.
#pragma once

#include <vector>

#include "trefoil/core/config.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/service/coarse.hpp"

namespace trefoil::multigrid {

/// Completes `precision`, `storage` and `levels` in the effective job, and returns each level's aggregation.
std::vector<Aggregation> settle_levels(const Config& config, const OperatorPtr& op);

/// Whether a settled level solves on its coarse lattice with a dense inverse.
bool is_direct(const Config& level);

/// Whether every rank holds the whole of a level's coarse lattice, by its key `gather` or else by its size.
bool gathers(const Config& level, const Aggregation& aggregation, bool last);

}  // namespace trefoil::multigrid
