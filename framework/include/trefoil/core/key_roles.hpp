// Finding a node's keys by what its schema says of them. Beside `node`, a key may have a `role`:
//
//   precision         what a solver iterates in
//   degree            the applications of the operator for each call of a preconditioner
//   shift             the Hasenbusch shift of a term; `split_by` names the type that takes a part of its determinant
//   cancelled_shift   the shift of a ratio's denominator
//   poles             the first and the last pole of a rational term
//   mass              what may differ between the two operators of a ratio of staggered quarks or of domain walls
//   random_place      a source draws random numbers only if this key is "random"
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"

namespace trefoil {

/// The keys of an object's schema whose `keyword` has this value.
inline std::vector<std::string> keys_with(const Json& schema, const char* keyword, const char* value) {
  std::vector<std::string> keys;
  const Json properties = schema.value("properties", Json::object());
  for (const auto& [key, property] : properties.items()) {
    if (property.is_object() && property.value(keyword, Json()) == value) keys.push_back(key);
  }
  return keys;
}

/// The same for a node's schema.
inline std::vector<std::string> keys_with(const Config& node, const char* keyword, const char* value) {
  return keys_with(*node.context().registry().schema(node.get<std::string>("type")), keyword, value);
}

/// The first of those keys that a node has.
inline std::optional<std::string> key_with(const Config& node, const char* keyword, const char* value) {
  for (const std::string& key : keys_with(node, keyword, value)) {
    if (node.has(key)) return key;
  }
  return std::nullopt;
}

/// The value of the node's key with this role.
template <class T>
std::optional<T> value_with_role(const Config& node, const char* role) {
  const std::optional<std::string> key = key_with(node, "role", role);
  return key ? std::optional(node.get<T>(*key)) : std::nullopt;
}

}  // namespace trefoil
