// A coarsest lattice that is too small to spread. Every rank holds all of it, and so solves on it without a message.
#pragma once

#include "trefoil/service/coarse.hpp"

namespace trefoil::multigrid {

/// The space of the aggregation's coarse fields, on a whole lattice in this process.
Space gathered_space(const Aggregation& aggregation);

/// `spread`, for coarse fields of that space. Each restriction is one collective call.
std::unique_ptr<Prolongator> gathering(std::unique_ptr<Prolongator> spread, const Aggregation& aggregation);

}  // namespace trefoil::multigrid
