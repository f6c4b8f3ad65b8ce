// Quark fields and links can be combined only if they are in one gauge.
#pragma once

#include <functional>
#include <string>

#include "trefoil/core/config.hpp"

namespace trefoil {

/// Throws an InputError unless all links of a task's operators and smearings, also those of its sources and quarks,
/// derive from the same nearest `fixed_gauge`, or all from none. It looks only at nodes that are built, which it
/// asks by their JSON paths.
void require_same_gauge(const Config& config, const std::function<bool(const std::string&)>& is_built);

}  // namespace trefoil
