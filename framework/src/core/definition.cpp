#include "trefoil/core/definition.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

/// The kind of node that a key names, by the schema. Empty if it names none.
std::string kind_named_by(const Config& config, const std::string& key) {
  const Json& schema = *config.context().registry().schema(config.get<std::string>("type"));
  const Json::json_pointer property = Json::json_pointer("/properties") / key;
  const Json::json_pointer kind = (config.json().at(key).is_array() ? property / "items" : property) / "node";
  return schema.contains(kind) ? schema.at(kind).get<std::string>() : "";
}

/// The key itself, or the places of the list that it holds.
std::vector<std::string> places_of(const std::string& key, const Json& value) {
  if (!value.is_array()) return {key};
  std::vector<std::string> places(value.size());
  for (std::size_t n = 0; n < places.size(); ++n) places[n] = text("{}/{}", key, n);
  return places;
}

Json default_definition(const Config& config) {
  std::vector<std::string_view> technical{"force_tolerance", "action_tolerance", "link_reals"};
  const Json whole = defining_keys(config, technical);
  technical.insert(technical.end(), {"gauge", "solver", "lowest", "highest"});
  Json keys = config.json();
  for (const std::string_view key : technical) keys.erase(std::string(key));
  for (const auto& [key, value] : whole.items()) {
    if (key == "operator" || key == "approximation") keys[key] = value;
    if (keys.value(key, Json()) != value) keys[further_keys].update({{"type", whole["type"]}, {key, value}});
  }
  return keys;
}

}  // namespace

Json defining_keys(const Config& config, const std::vector<std::string_view>& technical) {
  Json keys = Json::object();
  const Json written = config.json();  // NOLINT(performance-unnecessary-copy-initialization): building may settle keys
  for (const auto& [key, value] : written.items()) {
    const std::string kind = kind_named_by(config, key);
    if (kind == "gauge" || kind == "solver" || kind == "eigensolver" || std::ranges::count(technical, key) > 0)
      continue;
    keys[key] = value;
    if (kind.empty()) continue;
    for (const std::string& place : places_of(key, value)) {
      keys[Json::json_pointer("/" + place)] = definition_of(config, place);
    }
  }
  return keys;
}

std::vector<std::shared_ptr<Node>> gauge_nodes_of(const Config& config) {
  constexpr std::array passed_through{"operator", "approximation", "force_term", "source", "smearing", "quark"};
  std::vector<std::shared_ptr<Node>> found;
  const Json written = config.json();  // NOLINT(performance-unnecessary-copy-initialization): as above
  for (const auto& [key, value] : written.items()) {
    const std::string kind = kind_named_by(config, key);
    if (kind.empty()) continue;
    for (const std::string& place : places_of(key, value)) {
      if (kind == "gauge") found.push_back(config.node<Node>(place));
      if (std::ranges::count(passed_through, kind) > 0) {
        std::ranges::move(gauge_nodes_of(config.of(place)), std::back_inserter(found));
      }
    }
  }
  return found;
}

Json definition_of(const Config& config, std::string_view key) {
  const auto defined = std::dynamic_pointer_cast<Defined>(config.node<Node>(key));
  return defined ? defined->definition() : default_definition(config.of(key));
}

}  // namespace trefoil
