#include "trefoil/core/schema.hpp"

#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

std::string range(const Json& schema) {
  if (schema.contains("minimum") && schema.contains("maximum")) {
    return text(" from {} to {}", schema["minimum"].dump(), schema["maximum"].dump());
  }
  std::vector<std::string> bounds;
  for (const auto& [keyword, words] : {std::pair{"minimum", "of at least "},
                                       {"exclusiveMinimum", "above "},
                                       {"maximum", "of at most "},
                                       {"exclusiveMaximum", "below "}}) {
    if (schema.contains(keyword)) bounds.push_back(words + schema[keyword].dump());
  }
  return bounds.empty() ? "" : " " + join(bounds, " and ");
}

std::string list(const Json& schema) {
  const int least = schema.value("minItems", 0);
  std::string words = "a list";
  const int most = schema.value("maxItems", -1);
  if (least > 0 || most >= 0)
    words += text(" of {}{}", least, most == least ? "" : most < 0 ? " or more" : text(" to {}", most));
  return schema.contains("items") ? words + ", each " + expectation(schema["items"]) : words;
}

}  // namespace

bool conforms(const Json& value, const Json& schema) {
  using valijson::adapters::NlohmannJsonAdapter;
  const nlohmann::json plain_schema = schema;
  const nlohmann::json plain_value = value;
  valijson::Schema parsed;
  valijson::SchemaParser().populateSchema(NlohmannJsonAdapter(plain_schema), parsed);
  return valijson::Validator(valijson::Validator::kStrongTypes)
      .validate(parsed, NlohmannJsonAdapter(plain_value), nullptr);
}

std::string expectation(const Json& schema) {
  if (schema.contains("node")) {
    const bool inline_only = schema.value("type", Json()) == "object";
    return text("{}an object of kind {}", inline_only ? "" : "a name or ", schema["node"].get<std::string>());
  }
  if (schema.contains("const")) return schema["const"].dump();
  std::vector<std::string> choices;
  for (const Json& value : schema.value("enum", Json::array())) choices.push_back(value.dump());
  for (const Json& alternative : schema.value("anyOf", Json::array())) choices.push_back(expectation(alternative));
  if (!choices.empty()) return join(choices);

  const Json type = schema.value("type", Json());
  if (type == "number") return "a number" + range(schema);
  if (type == "integer") return (schema.value("multipleOf", 1) == 2 ? "an even integer" : "an integer") + range(schema);
  if (type == "boolean") return "true or false";
  if (type == "string") return schema.value("minLength", 0) > 0 ? "a text that is not empty" : "a text";
  if (type == "array") return list(schema);
  if (type == "object") return "an object";
  return "a value that fits " + schema.dump();
}

}  // namespace trefoil
