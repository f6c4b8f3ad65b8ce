#include "trefoil/core/definition.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"

namespace trefoil {
namespace {

/// The kind of node that a key names, by the schema. Empty if it names none.
std::string kind_named_by(const Config& config, const std::string& key) {
  const Json& schema = *config.context().registry().schema(config.get<std::string>("type"));
  const Json::json_pointer kind = Json::json_pointer("/properties") / key / "node";
  return schema.contains(kind) ? schema.at(kind).get<std::string>() : "";
}

Json default_definition(const Config& config) {
  constexpr std::array<std::string_view, 7> technical{"gauge",  "solver",  "force_tolerance", "action_tolerance",
                                                      "lowest", "highest", "link_reals"};
  Json keys = config.json();
  for (const std::string_view key : technical) keys.erase(std::string(key));
  for (const char* key : {"operator", "approximation"}) {
    if (keys.contains(key) && !kind_named_by(config, key).empty()) keys[key] = definition_of(config, key);
  }
  return keys;
}

}  // namespace

Json defining_keys(const Config& config, const std::vector<std::string_view>& technical) {
  Json keys = Json::object();
  Json written = config.json();  // A copy, since building a node may settle keys and so move the job's values.
  for (const auto& [key, value] : written.items()) {
    const std::string kind = kind_named_by(config, key);
    if (kind == "gauge" || kind == "solver" || kind == "eigensolver" || std::ranges::count(technical, key) > 0)
      continue;
    keys[key] = kind.empty() ? std::move(value) : definition_of(config, key);
  }
  return keys;
}

std::vector<std::shared_ptr<Node>> gauge_nodes_of(const Config& config) {
  constexpr std::array passed_through{"operator", "approximation", "force_term", "source", "smearing", "quark"};
  std::vector<std::shared_ptr<Node>> found;
  const Json written = config.json();  // NOLINT(performance-unnecessary-copy-initialization): as above
  for (const auto& entry : written.items()) {
    const std::string kind = kind_named_by(config, entry.key());
    if (kind == "gauge") found.push_back(config.node<Node>(entry.key()));
    if (std::ranges::count(passed_through, kind) > 0) {
      std::ranges::move(gauge_nodes_of(config.of(entry.key())), std::back_inserter(found));
    }
  }
  return found;
}

Json definition_of(const Config& config, std::string_view key) {
  const auto defined = std::dynamic_pointer_cast<Defined>(config.node<Node>(key));
  return defined ? defined->definition() : default_definition(config.of(key));
}

}  // namespace trefoil
