// Reading JSON that comes from outside. Copying and printing a value recurse, and an object finds its keys by a linear
// search, so the text is surveyed before any value is made.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "trefoil/core/error.hpp"
#include "trefoil/core/json.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil {

/// The defaults admit all that Trefoil writes.
struct JsonLimits {
  std::size_t nesting = 2 * limits::job_nesting;
  std::size_t keys = 10 * limits::nodes;
  std::size_t values = std::numeric_limits<std::size_t>::max();
};

/// Allows comments and a byte-order mark. Throws an InputError with the line and, if it knows one, the remedy.
/// Of two equal keys in one object the last wins, and `repeated` gets a fault.
Json parse_json(std::string_view source, const JsonLimits& most = {}, std::vector<Fault>* repeated = nullptr);

/// The message of an exception of the JSON library, without its code.
std::string json_reason(const std::exception& error);

}  // namespace trefoil
