// Declares Json. A source file that reads or builds JSON values also includes <nlohmann/json.hpp>.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace trefoil {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

}  // namespace trefoil
