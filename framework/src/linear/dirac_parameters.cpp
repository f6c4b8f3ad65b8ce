#include "trefoil/linear/dirac_parameters.hpp"

#include <nlohmann/json.hpp>

namespace trefoil {

DiracParameters stated_parameters(const Config& config) {
  const Json& keys = config.json();
  const auto number = [&](const char* key) {
    return keys.value(key, Json()).is_number() ? config.find<double>(key) : std::nullopt;
  };
  DiracParameters parameters{config.path(), number("kappa"), number("csw")};
  if (keys.value("ls", Json()).is_number_integer()) parameters.ls = config.get<int>("ls");
  if (const Json boundary = keys.value("boundary", Json()); boundary.is_array() && boundary.size() == dimensions) {
    std::array<double, dimensions>& theta = parameters.theta.emplace();
    for (int d = 0; d < dimensions; ++d) {
      theta[d] = boundary[d].is_number() ? boundary[d].get<double>() : boundary[d] == "antiperiodic" ? 1 : 0;
    }
  }
  return parameters;
}

DiracParameters underlying_parameters(const Node& node, const Config& config) {
  if (const auto* able = dynamic_cast<const Parametrised*>(&node)) return able->dirac_parameters();
  for (const char* key : {"approximation", "operator"}) {
    if (config.has(key) && config.of(key).has("type")) return underlying_parameters(config, key);
  }
  return stated_parameters(config);
}

DiracParameters underlying_parameters(const Config& config, std::string_view key) {
  return underlying_parameters(*config.node<Node>(key), config.of(key));
}

DiracParameters own_parameters(const Config& config, std::string_view key) {
  const Config op = config.of(key);
  const auto able = std::dynamic_pointer_cast<Parametrised>(config.node<Node>(key));
  const DiracParameters parameters = able ? able->dirac_parameters() : stated_parameters(op);
  return parameters.path == op.path() ? parameters : DiracParameters{op.path()};
}

}  // namespace trefoil
