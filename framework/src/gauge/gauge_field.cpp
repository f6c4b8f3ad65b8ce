#include "trefoil/gauge/gauge_field.hpp"

#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"

namespace trefoil {

void GaugeField::describe(Json& report) const {
  report["lattice"] = links_.lattice().global();
  report["grid"] = links_.lattice().grid();
}

std::shared_ptr<GaugeField> modifiable_gauge(const Config& config, std::string_view key) {
  auto gauge = config.node<GaugeField>(key);
  gauge->require_modifiable(config.path(key));
  return gauge;
}

}  // namespace trefoil
