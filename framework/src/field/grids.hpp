#pragma once

#include <string>

#include "trefoil/core/types.hpp"

namespace trefoil {

/// Advice on grids of so many ranks, or else on other counts, that leave an extent of at least `depth` where they
/// split.
std::string grid_remedy(const Coordinate& extents, int ranks, int depth = 1);

}  // namespace trefoil
