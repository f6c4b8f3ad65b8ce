// Schemas are JSON Schema, draft 7, with two more keywords: a type's `kind` names the interface that it implements, and
// a value with `node` is the name or the inline object of a node of that kind.
#pragma once

#include <string>

#include "trefoil/core/json.hpp"

namespace trefoil {

/// Whether a value passes a schema.
bool conforms(const Json& value, const Json& schema);

/// What a schema accepts, in words: "a number above 0".
std::string expectation(const Json& schema);

}  // namespace trefoil
