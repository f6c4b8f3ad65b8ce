// trefoil schema: one JSON Schema for jobs with all installed types, or the same as a page of Markdown.
#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/registry.hpp"
#include "trefoil/core/schema.hpp"
#include "trefoil/core/validation.hpp"

namespace trefoil::cli {
namespace {

std::map<std::string, std::vector<std::string>> types_by_kind(const Registry& registry) {
  std::map<std::string, std::vector<std::string>> kinds;
  for (const std::string& type : registry.types()) kinds[registry.schema(type)->at("kind")].push_back(type);
  return kinds;
}

/// Puts a reference to the definition of a kind in the place of each keyword `node`, and drops Trefoil's other
/// keywords.
void resolve_nodes(Json& schema) {
  for (const char* keyword : {"role", "split_by"}) {
    if (schema.contains(keyword)) schema.erase(keyword);
  }
  if (schema.contains("node") && schema["node"].is_string()) {
    schema["if"] = {{"type", "object"}};
    schema["then"] = {{"$ref", "#/definitions/kind." + schema["node"].get<std::string>()}};
    schema.erase("node");
  }
  for (const char* key : {"items", "additionalProperties"}) {
    if (schema.contains(key) && schema[key].is_object()) resolve_nodes(schema[key]);
  }
  if (!schema.contains("properties")) return;
  for (Json& property : schema["properties"]) resolve_nodes(property);
}

/// With `if`, an editor complains of the one type that the node names, and not of all that it is not.
Json one_of(const std::vector<std::string>& types) {
  Json choice{{"required", {"type"}}, {"properties", {{"type", {{"enum", types}}}}}};
  for (const std::string& type : types) {
    const Json named{{"required", {"type"}}, {"properties", {{"type", {{"const", type}}}}}};
    choice["allOf"].push_back({{"if", named}, {"then", {{"$ref", "#/definitions/" + type}}}});
  }
  return choice;
}

Json merged_schema(const Registry& registry) {
  Json schema = schema_of_jobs();
  resolve_nodes(schema);
  // In a campaign, any value may be a variable, and only its expansion has to pass.
  for (const char* key : {"let", "for", "output"}) schema["if"]["anyOf"].push_back({{"required", {key}}});
  for (const auto& [key, parts] : {std::pair{"nodes", "additionalProperties"}, {"tasks", "items"}}) {
    schema["else"]["properties"][key][parts] = schema["properties"][key][parts];
    schema["properties"][key].erase(parts);
  }
  Json definitions;
  std::vector<std::string> nameable;
  for (const auto& [kind, types] : types_by_kind(registry)) {
    definitions["kind." + kind] = one_of(types);
    if (kind != "task") nameable.insert(nameable.end(), types.begin(), types.end());
    for (const std::string& type : types) {
      Json own = *registry.schema(type);
      for (const char* key : {"$schema", "kind"}) own.erase(key);
      resolve_nodes(own);
      definitions[type] = std::move(own);
    }
  }
  definitions["kind.any"] = one_of(nameable);
  schema["definitions"] = std::move(definitions);
  return schema;
}

std::string cell(const std::string& words) {
  std::string escaped;
  for (const char c : words) escaped += c == '|' || c == '*' || c == '<' ? std::string{'\\', c} : std::string{c};
  return escaped;
}

void print_keys(const Json& schema, const std::string& prefix) {
  const Json required = schema.value("required", Json::array());
  for (const auto& [key, property] : schema.at("properties").items()) {
    if (key == "type" && prefix.empty()) continue;
    std::string presence = std::count(required.begin(), required.end(), key) > 0 ? "required" : "";
    if (property.contains("default")) presence = "`" + property["default"].dump() + "`";
    std::cout << text("| `{}{}` | {} | {} | {} |\n", prefix, key, cell(expectation(property)), presence,
                      cell(property.value("description", "")));
    const bool list = property.contains("items");
    const Json& inner = list ? property["items"] : property;
    if (inner.contains("properties")) print_keys(inner, prefix + key + (list ? "/i/" : "/"));
  }
}

void print_reference(const Registry& registry) {
  std::cout << "# Node reference\n\n`trefoil schema --markdown` writes this page from `schemas/`.\n";
  for (const auto& [kind, types] : types_by_kind(registry)) {
    std::cout << "\n## Kind `" << kind << "`\n";
    for (const std::string& type : types) {
      const Json& schema = *registry.schema(type);
      std::cout << text("\n### `{}`\n\n{}\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n", type,
                        cell(schema.value("description", "")));
      print_keys(schema, "");
    }
  }
}

}  // namespace

void schema_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const Registry registry(options.plugin_folders);
  if (options.markdown) return print_reference(registry);
  std::cout << merged_schema(registry).dump(2) << '\n';
}

}  // namespace trefoil::cli
