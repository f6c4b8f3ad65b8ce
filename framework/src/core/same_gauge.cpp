#include "same_gauge.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/service/gauge_fixing.hpp"

namespace trefoil {
namespace {

/// The nearest node that fixes the gauge of the links at a key, if there is one.
std::optional<Config> fixing_of(const Config& config, const std::string& key) {
  const auto derived = std::dynamic_pointer_cast<const DerivedGaugeField>(config.node<Node>(key));
  if (!derived) return std::nullopt;
  return std::dynamic_pointer_cast<const FixesGauge>(derived) ? config.of(key) : fixing_of(config.of(key), "gauge");
}

/// The keys of a gauge node and of its ancestors, so that two copies of a node count as one.
nlohmann::json lineage_of(const Config& links) {
  nlohmann::json keys = links.json();
  if (links.has("gauge")) keys["gauge"] = lineage_of(links.of("gauge"));
  return keys;
}

class GaugeUsers {
 public:
  explicit GaugeUsers(std::function<bool(const std::string&)> is_built) : is_built_(std::move(is_built)) {}

  void visit(const Config& config) {
    if (!visited_.insert(config.path()).second) return;
    const Json& own = *config.context().registry().schema(config.get<std::string>("type"));
    const Json keys = own.value("properties", Json::object());
    for (const auto& [key, schema] : keys.items()) {
      if (key == "seed_from" || !config.has(key)) continue;
      follow(config, key, schema);
      for (int n = 0; schema.contains("items") && config.has(text("{}/{}", key, n)); ++n) {
        follow(config, text("{}/{}", key, n), schema["items"]);
      }
    }
  }

 private:
  struct User {
    std::string path;
    nlohmann::json lineage;
    std::string in_words;
  };

  void follow(const Config& config, const std::string& key, const Json& schema) {
    const Json kind = schema.contains("node") ? schema["node"] : Json();
    if (kind != "gauge" && kind != "operator" && kind != "smearing" && kind != "source" && kind != "quark") return;
    const Json& value = config.json().at(Json::json_pointer("/" + key));
    if (!is_built_(value.is_string() ? node_path(value) : config.path(key))) return;
    if (kind != "gauge") return visit(config.of(key));

    const std::optional<Config> fixing = fixing_of(config, key);
    const User user{config.path(key), fixing ? lineage_of(*fixing) : nlohmann::json(),
                    fixing ? "in the gauge of " + fixing->path() : "not gauge-fixed"};
    if (!first_) first_ = user;
    if (user.lineage == first_->lineage) return;
    config.fail(key, text("these links are {}, and are used together with {}, whose links are {}; derive both from "
                          "the same fixed_gauge",
                          user.in_words, first_->path, first_->in_words));
  }

  std::function<bool(const std::string&)> is_built_;
  std::set<std::string> visited_;
  std::optional<User> first_;
};

}  // namespace

void require_same_gauge(const Config& config, const std::function<bool(const std::string&)>& is_built) {
  GaugeUsers(is_built).visit(config);
}

}  // namespace trefoil
