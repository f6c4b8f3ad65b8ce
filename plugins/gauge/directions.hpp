// The key `directions` of smearing and of the flow.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/core/types.hpp"

namespace trefoil {

/// The number of directions that take part.
inline int directions_of(const Config& config) {
  return config.get<std::string>("directions") == "space" ? time_direction : dimensions;
}

}  // namespace trefoil
