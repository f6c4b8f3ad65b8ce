#include "stack.hpp"

#include <map>

#include "trefoil/core/format.hpp"
#include "trefoil/core/validation.hpp"

namespace trefoil::cli {
namespace {

/// Whether a value is shown by its parts. A plain list, such as the extents of a lattice, is shown whole.
bool has_parts(const Json& schema) {
  const Json type = schema.value("type", Json());
  return schema.contains("node") || type == "object" ||
         (type == "array" && schema.contains("items") && has_parts(schema["items"]));
}

Json schema_of_key(const Json& schema, const std::string& key) {
  if (schema.contains("properties") && schema["properties"].contains(key)) return schema["properties"][key];
  const Json others = schema.value("additionalProperties", Json());
  return others.is_object() ? others : Json::object();
}

class StackReader {
 public:
  StackReader(const Json& job, const Registry& registry) : registry_(registry) {
    stack_.tasks = job["tasks"].size();
    for (std::size_t i = 0; i < stack_.tasks; ++i) add_entry(text("/tasks/{}", i));
    for (const auto& node : job["nodes"].items()) named_[node.key()] = add_entry(node.key());
    for (std::size_t i = 0; i < stack_.tasks; ++i) read_node(job["tasks"][i], i);
    for (const auto& node : job["nodes"].items()) read_node(node.value(), named_.at(node.key()));
  }

  const Stack& stack() const { return stack_; }

 private:
  std::size_t add_entry(const std::string& name) {
    stack_.entries.push_back({name});
    return stack_.entries.size() - 1;
  }

  void read_node(const Json& node, std::size_t entry) {
    stack_.entries[entry].type = node["type"];
    const Json& schema = *registry_.schema(node["type"]);
    for (const auto& [key, value] : node.items()) {
      if (key != "type") read_value(value, schema_of_key(schema, key), key, entry);
    }
  }

  void read_value(const Json& value, const Json& schema, const std::string& key, std::size_t owner) {
    if (schema.contains("node")) {
      const std::size_t used = value.is_string() ? named_.at(value) : add_entry("");
      if (!value.is_string()) read_node(value, used);
      ++stack_.entries[used].users;
      stack_.entries[owner].uses.push_back({key, used});
    } else if (has_parts(schema)) {
      for (const auto& [name, part] : value.items()) {
        const Json part_schema = value.is_array() ? schema["items"] : schema_of_key(schema, name);
        read_value(part, part_schema, text("{}/{}", key, name), owner);
      }
    } else if (!schema.contains("default") || value != schema["default"]) {
      const std::string written =
          value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
      stack_.entries[owner].settings.push_back(text("{}={}", key, written));
    }
  }

  const Registry& registry_;
  Stack stack_;
  std::map<std::string, std::size_t> named_;
};

}  // namespace

Stack Stack::of(Job job, const Registry& registry) {
  validate(job, registry);
  if (!job.faults.empty()) throw InputError(job.faults);
  return StackReader(job.document, registry).stack();
}

}  // namespace trefoil::cli
