#include "configurations.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "trefoil/core/format.hpp"
#include "trefoil/core/key_roles.hpp"
#include "trefoil/core/validation.hpp"

namespace trefoil::cli {
namespace {

/// A node or a task of a job that need not be valid.
struct Typed {
  const Json& keys;
  const Json& schema;

  bool is(const char* kind) const { return schema.at("kind") == kind; }

  bool draws() const {
    if (!schema.contains(Json::json_pointer("/properties/seed_from"))) return false;
    const std::vector<std::string> places = keys_with(schema, "role", "random_place");
    return places.empty() || keys.value(places.front(), Json()) == "random";
  }
};

/// By JSON path.
using TypedNodes = std::map<std::string, Typed>;

void add_typed(TypedNodes& found, const Json& value, const Json::json_pointer& path, const Registry& registry) {
  if (!value.is_structured()) return;
  if (value.contains("type") && value["type"].is_string()) {
    if (const Json* schema = registry.schema(value["type"])) found.emplace(path.to_string(), Typed{value, *schema});
  }
  for (const auto& [key, part] : value.items()) add_typed(found, part, path / key, registry);
}

TypedNodes typed_nodes(const Json& document, const Registry& registry) {
  TypedNodes found;
  add_typed(found, document, Json::json_pointer(), registry);
  return found;
}

/// The gauge nodes that derive from no other, and the seeds of the tasks that update links.
Json origin_of_links(const Json& document, const Registry& registry) {
  Json origin = Json::array();
  for (const auto& [path, node] : typed_nodes(document, registry)) {
    if (node.is("gauge") && !node.keys.contains("gauge")) origin.push_back(node.keys);
    if (node.is("task") && node.keys.contains("gauge") && node.keys.contains("seed"))
      origin.push_back(node.keys["seed"]);
  }
  return origin;
}

/// The name or the object of the gauge node from which the links of the first operator derive. Null if there is none.
Json first_links(const TypedNodes& nodes) {
  for (const auto& [path, node] : nodes) {
    if (!node.is("operator") || !node.keys.contains("gauge")) continue;
    const Json* links = &node.keys["gauge"];
    for (std::size_t steps = 0; steps < nodes.size(); ++steps) {  // An invalid job may have a cycle.
      const auto named = links->is_string() ? nodes.find(node_path(*links)) : nodes.end();
      const Json& keys = named != nodes.end() ? named->second.keys : *links;
      if (!keys.contains("gauge")) return *links;
      links = &keys["gauge"];
    }
  }
  return nullptr;
}

/// A variable that changes where the links come from.
struct LinkVariable {
  std::string name;
  std::size_t values;
  Json changed_job;  ///< The first configuration's, with another value of this variable.
};

std::vector<LinkVariable> link_variables(const Campaign& campaign, const Registry& registry) {
  std::map<std::string, std::set<Json>> values;
  for (std::size_t n = 0; n < campaign.size(); ++n) {
    const Json variables = campaign.variables(n);
    for (const auto& [name, value] : variables.items()) values[name].insert(value);
  }
  const Json first = campaign.variables(0);
  const Json origin = origin_of_links(campaign.expand(first).job.document, registry);
  std::vector<LinkVariable> found;
  for (const auto& [name, own] : first.items()) {
    for (const Json& value : values[name]) {
      if (value == own) continue;
      Json variables = first;
      variables[name] = value;
      Json job = campaign.expand(variables).job.document;
      if (origin_of_links(job, registry) == origin) continue;
      found.push_back({name, values[name].size(), std::move(job)});
      break;
    }
  }
  return found;
}

}  // namespace

std::string counter_of(const Campaign& campaign, const Registry& registry) {
  const Json first = campaign.variables(0);
  if (first.empty()) return "";
  if (origin_of_links(campaign.expand(first).job.document, registry).empty()) return std::prev(first.end()).key();
  std::string counter;
  std::size_t most = 0;
  for (const LinkVariable& variable : link_variables(campaign, registry)) {
    if (variable.values < most) continue;
    counter = variable.name;
    most = variable.values;
  }
  return counter;
}

Job with_own_draws(Job job, const Registry& registry) {
  const Json written = job.document;
  const TypedNodes nodes = typed_nodes(written, registry);
  const Json links = first_links(nodes);
  for (const auto& [path, node] : nodes) {
    if (links.is_null() || !node.draws() || node.keys.contains("seed") || node.keys.contains("seed_from")) continue;
    job.document[Json::json_pointer(path)]["seed_from"] = links;
  }
  return job;
}

void warn_of_equal_draws(const Campaign& campaign, const Job& job, const Registry& registry, Log& log) {
  if (!campaign.written().document.is_object()) return;
  for (const char* part : {"nodes", "tasks"}) {
    const Json written = campaign.written().document.value(part, Json());
    if (std::none_of(written.begin(), written.end(), [](const Json& entry) { return entry.contains("for"); })) continue;
    const Json* last = nullptr;
    for (const auto& [name, entry] : job.document.at(part).items()) {
      const Json* const before = std::exchange(last, &entry);
      if (before == nullptr || *before != entry) continue;
      if (std::ranges::none_of(typed_nodes(entry, registry), [](const auto& node) { return node.second.draws(); }))
        continue;
      log.warn(
          text("/{}/{}: it draws the same random numbers as the member before it; put the family's variable into "
               "`seed`, and name the gauge field in `seed_from`",
               part, name));
      break;
    }
  }
}

void warn_of_constant_seeds(const Campaign& campaign, const Registry& registry, Log& log) {
  const Expansion first = campaign.expand(campaign.variables(0));
  warn_of_equal_draws(campaign, first.job, registry, log);
  const std::vector<LinkVariable> variables = link_variables(campaign, registry);
  for (const auto& [path, node] : typed_nodes(first.job.document, registry)) {
    if (!node.draws() || !node.keys.contains("seed") || node.keys.contains("seed_from")) continue;
    const Json::json_pointer seed(path + "/seed");
    for (const LinkVariable& variable : variables) {
      if (!variable.changed_job.contains(seed) || variable.changed_job[seed] != node.keys["seed"]) continue;
      const std::string message = text(
          "configurations that differ in {} get the same random numbers; remove this key, or name the gauge "
          "field in `seed_from`",
          variable.name);
      log.warn(first.locate(InputError(seed.to_string(), message)).what());
      break;
    }
  }
}

}  // namespace trefoil::cli
