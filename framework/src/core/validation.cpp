// The walk through objects and lists is ours, because it fills in defaults, follows node references and words each
// fault. Whether a value passes is the schema validator's decision.
#include "trefoil/core/validation.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "job_schema.hpp"
#include "trefoil/core/campaign.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/limits.hpp"
#include "trefoil/core/schema.hpp"

namespace trefoil {
namespace {

std::string child(const std::string& path, const std::string& key) {
  return path + (Json::json_pointer() / key).to_string();
}

std::string brief(const Json& value) {
  constexpr std::size_t longest = 60;
  const std::string written = value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return written.size() <= longest ? written : written.substr(0, longest) + "...";
}

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

std::size_t count_nodes(const Json& value) {
  if (!value.is_structured()) return 0;
  std::size_t count = value.contains("type") ? 1 : 0;
  for (const Json& part : value) count += count_nodes(part);
  return count;
}

/// In lower case and without spaces, whatever the locale.
std::string folded(std::string word) {
  std::erase(word, ' ');
  for (char& letter : word) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return word;
}

/// 4.0 and 1e3 are integers. Above 2^53, digits may have been lost.
void make_integer(Json& value) {
  if (!value.is_number_float()) return;
  const double number = value;
  if (number == std::floor(number) && std::abs(number) <= 0x1p53) value = static_cast<std::int64_t>(number);
}

/// For a text that is a slip of the pen for a value that fits.
std::string text_remedy(std::string word, const Json& schema) {
  constexpr std::size_t longest = 64;
  const auto fits = [&](const std::string& written) {
    Json value = Json::parse(written, nullptr, /*allow_exceptions=*/false);
    make_integer(value);
    return !value.is_discarded() && conforms(value, schema);
  };
  if (word.size() > longest) return "";
  if (word.starts_with('$')) return R"(; to use a variable, define it in "let")";
  if (fits(word)) return "; remove the quotes";
  word = folded(word);
  if (fits(word)) return "; write " + word;
  if (fits('"' + word + '"')) return text("; write \"{}\"", word);
  if (fits('[' + word + ']')) return text("; write [{}]", word);
  std::ranges::replace(word, ',', '.');
  if (schema.value("type", Json()) == "integer" || !fits(word)) return "";  // 1,000 is not meant as 1.
  return text("; write {}, with a decimal point and without quotes", word);
}

std::string value_remedy(const Json& value, const Json& schema) {
  if (value.is_string()) return text_remedy(value, schema);
  if (value.is_number() && schema.value("type", Json()) == "integer" && !schema.contains("maximum")) {
    const double number = value;
    if (number >= 0x1p63) return "; the largest is 2^63 - 1 = 9223372036854775807";
    if (number > 0x1p53) return "; above 2^53, write an integer in digits alone";
  }
  const bool too_long = value.is_array() && value.size() > schema.value("maxItems", value.size());
  if (too_long && schema.contains("items") && conforms(0.5, schema["items"]) && !schema["items"].contains("node")) {
    return "; if it has a decimal comma, write a point";
  }
  return "";
}

class Validator {
 public:
  Validator(Job& job, const Registry& registry) : job_(job), registry_(registry) {}

  std::set<std::string> run() {
    if (const std::size_t count = count_nodes(job_.document); count > limits::nodes) {
      fault("", text("the job has {} nodes and tasks, and the limit is {}; split it", count, limits::nodes));
      return broken_;
    }
    if (Campaign::is_one(job_.document)) {
      fault("", R"(a job with "let", "for" or "output" is a campaign; expand it first, with the class Campaign)");
      return broken_;
    }
    check(job_.document, schema_of_jobs(), "");
    for (const auto& node : named().items()) follow(node.key());
    return broken_;
  }

  void run_on(Json& object, const Json& schema, const std::string& path) { check(object, schema, path); }

  /// Returns false if the value is no node.
  bool run_on_node(Json& node, const std::string& path) {
    const Json* schema = schema_of(node);
    if (schema != nullptr) check_object(node, *schema, path);
    return schema != nullptr;
  }

 private:
  struct Reference {
    std::string path;
    std::string target;
    std::size_t depth;  ///< The nodes that it lies in.
  };

  const Json& named() const {
    static const Json none = Json::object();
    const auto nodes = job_.document.find("nodes");
    return nodes != job_.document.end() && nodes->is_object() ? *nodes : none;
  }

  bool lists_no_more() const { return faults_ > limits::listed_faults; }

  void fault(const std::string& path, const std::string& message) {
    broken_.insert(owner_);
    if (lists_no_more()) return;
    if (++faults_ <= limits::listed_faults) return job_.faults.push_back({path, message});
    job_.faults.push_back({"", text("the job has more faults than these {}", limits::listed_faults)});
    broken_.insert("");
  }

  void mismatch(const Json& value, const Json& schema, const std::string& path) {
    fault(path, text("expected {}, got {}{}", expectation(schema), brief(value), value_remedy(value, schema)));
  }

  void check(Json& value, const Json& schema, const std::string& path) {
    if (lists_no_more()) return;
    const Json type = schema.value("type", Json());
    if (schema.contains("node")) return check_node(value, schema, path);
    if (type == "object" && value.is_object()) return check_object(value, schema, path);
    if (type == "array" && value.is_array() && schema.contains("items")) return check_list(value, schema, path);
    for (const Json& choice : schema.value("anyOf", Json::array())) {
      if (value.is_array() && choice.value("type", Json()) == "array") return check(value, choice, path);
    }
    if (type != "number") make_integer(value);
    if (!conforms(value, schema)) {
      mismatch(value, schema, path);
    } else if (value.is_string() && value.get_ref<const std::string&>().find('\0') != std::string::npos) {
      fault(path, R"(the character \u0000 would cut this text short; remove it)");
    }
  }

  void check_list(Json& list, const Json& schema, const std::string& path) {
    Json shape = schema;
    shape.erase("items");
    if (!conforms(list, shape)) mismatch(list, schema, path);
    for (std::size_t i = 0; i < list.size(); ++i) check(list[i], schema["items"], child(path, std::to_string(i)));
  }

  void check_object(Json& object, const Json& schema, const std::string& path) {
    const Json properties = schema.value("properties", Json::object());
    const Json others = schema.value("additionalProperties", Json(false));
    for (const auto& [key, property] : properties.items()) {
      if (!object.contains(key) && property.contains("default")) object[key] = property["default"];
    }
    for (const auto& [key, value] : object.items()) {
      if (properties.contains(key)) {
        check(value, properties[key], child(path, key));
      } else if (others.is_object()) {
        check(value, others, child(path, key));
      } else if (others == false && key == "for") {
        fault(child(path, key), R"(a family has to be a named node or an entry of a list, in a job that has "let" or )"
                                R"("for" at its top; "let": {} will do)");
      } else if (others == false) {
        fault(child(path, key), text("unknown key {}; {}", brief(key), suggest(key, keys_of(properties))));
      }
    }
    for (const Json& required : schema.value("required", Json::array())) {
      const std::string key = required;
      if (!object.contains(key)) {
        fault(child(path, key), text("the key \"{}\" is missing; give {}", key, expectation(properties.at(key))));
      }
    }
  }

  /// `kind` is "any" for the entries of `nodes`, which may be of every kind but "task".
  std::vector<std::string> types_of(const std::string& kind) const {
    if (kind != "any") return registry_.types(kind);
    std::vector<std::string> types = registry_.types();
    std::erase_if(types, [&](const std::string& type) { return registry_.schema(type)->at("kind") == "task"; });
    return types;
  }

  const Json* schema_of(const Json& node) const {
    const bool typed = node.is_object() && node.contains("type") && node["type"].is_string();
    return typed ? registry_.schema(node["type"]) : nullptr;
  }

  bool check_kind(const Json& type_schema, const std::string& kind, const std::string& path) {
    const std::string type = type_schema["title"];
    const std::string actual = type_schema["kind"];
    if (kind == "any" ? actual != "task" : actual == kind) return true;
    fault(path, kind == "any" ? text(R"({} is a task, and tasks have no names; move it to "tasks", or into the )"
                                     R"("task" of a measurement)",
                                     type)
                              : text("expected a node of kind {} ({}), got {}, of kind {}", kind, join(types_of(kind)),
                                     type, actual));
    return false;
  }

  void check_node(Json& node, const Json& schema, const std::string& path) {
    const std::string kind = schema["node"];
    if (node.is_string() && schema.value("type", Json()) != "object") return check_reference(node, kind, path);

    const std::string outer = std::exchange(owner_, path);
    if (outer.empty()) top_ = path;
    ++depth_;
    const Json* type_schema = schema_of(node);
    if (node.is_string() && kind == "task") {
      if (!outer.empty()) owner_ = outer;  // Built, it would look the name up.
      fault(path,
            text(R"(tasks have no names; in place of {}, write the task itself, as in {{"type": ...}})", brief(node)));
    } else if (!node.is_object()) {
      fault(path, text("expected an object with a \"type\"{}, got {}",
                       outer.empty() || kind == "task" ? "" : ", or a name", brief(node)));
    } else if (!node.contains("type")) {
      const std::vector<std::string> keys = keys_of(node);
      const auto alike = std::ranges::find(keys, "type", folded);
      const std::string remedy =
          alike == keys.end() ? "use " + join(types_of(kind)) : text(R"(write "type", not "{}")", *alike);
      fault(child(path, "type"), "the key \"type\" is missing; " + remedy);
    } else if (type_schema == nullptr) {
      const std::string word = node["type"].is_string() ? node["type"].get<std::string>() : "";
      fault(child(path, "type"), text("unknown type {}; {}", brief(node["type"]), suggest(word, types_of(kind))));
    } else if (check_kind(*type_schema, kind, path)) {
      check_object(node, *type_schema, path);
    }
    --depth_;
    owner_ = outer;
  }

  void check_reference(const std::string& name, const std::string& kind, const std::string& path) {
    const auto target = named().find(name);
    if (target == named().end()) return fault(path, text("unknown name {}; {}", brief(name), name_remedy(name, kind)));
    references_[top_].push_back({path, name, depth_});
    if (const Json* type_schema = schema_of(*target)) check_kind(*type_schema, kind, path);
  }

  std::string name_remedy(const std::string& name, const std::string& kind) const {
    std::vector<std::string> names;
    for (const auto& [other, node] : named().items()) {
      const Json* schema = schema_of(node);
      if (schema == nullptr || schema->at("kind") == kind) names.push_back(other);
    }
    if (const Json* schema = registry_.schema(name); schema != nullptr && schema->at("kind") == kind) {
      return text(R"(that is a type, so write {{"type": "{}"}}{})", name,
                  names.empty() ? "" : ", or name a node: " + join(names));
    }
    if (!names.empty()) return suggest(name, names);
    return text(R"(the job has no node of kind {}; define one in "nodes", of type {})", kind, join(types_of(kind)));
  }

  /// Finds cycles, and chains that are too long. Returns the nodes of the longest that starts here.
  std::size_t follow(const std::string& name) {
    if (const auto [known, fresh] = heights_.emplace(name, 1); !fresh) return known->second;
    chain_.push_back(name);
    std::size_t height = 1;
    for (const Reference& reference : references_[node_path(name)]) {
      if (auto first = std::find(chain_.begin(), chain_.end(), reference.target); first != chain_.end()) {
        std::string cycle;
        for (; first != chain_.end(); ++first) cycle += *first + " -> ";
        owner_ = node_path(name);
        fault(reference.path, text("a cycle: {}{}; a node cannot depend on itself", cycle, reference.target));
        continue;
      }
      const bool too_deep = chain_.size() > limits::node_chain;
      const std::size_t length = too_deep ? chain_.size() : reference.depth + follow(reference.target);
      if (length > limits::node_chain) {
        owner_ = node_path(name);
        fault(reference.path, text("more than {} nodes depend on each other in a row", limits::node_chain));
      } else {
        height = std::max(height, length);
      }
    }
    chain_.pop_back();
    return heights_[name] = height;
  }

  Job& job_;
  const Registry& registry_;
  std::set<std::string> broken_;
  std::string owner_;  ///< The innermost node or task being checked.
  std::string top_;    ///< The outermost.
  std::map<std::string, std::vector<Reference>> references_;
  std::size_t depth_ = 0;
  std::size_t faults_ = 0;
  std::map<std::string, std::size_t> heights_;
  std::vector<std::string> chain_;
};

}  // namespace

std::set<std::string> validate(Job& job, const Registry& registry) { return Validator(job, registry).run(); }

void validate_object(Json& object, const Json& schema, const std::string& path) {
  Job none{nullptr};
  Validator(none, Registry()).run_on(object, schema, path);
  if (!none.faults.empty()) throw InputError(none.faults);
}

void settle_value(Job& job, const Registry& registry, const std::string& path, const Json& value) {
  const std::size_t earlier_faults = job.faults.size();
  Json settled = value;
  for (Json::json_pointer owner = Json::json_pointer(path).parent_pointer(); !owner.empty(); owner.pop_back()) {
    const Json::json_pointer inside(path.substr(owner.to_string().size()));
    Json node = job.document.at(owner);
    node[inside] = value;
    if (!Validator(job, registry).run_on_node(node, owner.to_string())) continue;
    settled = node[inside];
    break;
  }
  std::vector<Fault> faults(job.faults.begin() + static_cast<std::ptrdiff_t>(earlier_faults), job.faults.end());
  job.faults.resize(earlier_faults);
  std::erase_if(faults, [&](const Fault& fault) { return !(fault.path + "/").starts_with(path + "/"); });
  if (!faults.empty()) throw InputError(faults);
  job.document[Json::json_pointer(path)] = std::move(settled);
}

Json schema_of_jobs() { return Json::parse(job_schema); }

std::string node_path(const std::string& name) { return child("/nodes", name); }

}  // namespace trefoil
