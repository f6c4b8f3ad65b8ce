#include "trefoil/gauge/gauge_field.hpp"

#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"

namespace trefoil {

GaugeField::GaugeField(std::shared_ptr<Backend> backend, std::shared_ptr<const Lattice> lattice, TimeBoundary time)
    : links_({std::move(backend), std::move(lattice), components}), time_(time) {
  if (open() && links_.lattice().global()[time_direction] < 4) {
    throw InputError("open boundaries need 4 or more time slices, since quarks vanish on the first and the last");
  }
}

void GaugeField::describe(Json& report) const {
  report["lattice"] = links_.lattice().global();
  report["grid"] = links_.lattice().grid();
  if (open()) report["open"] = true;
}

std::shared_ptr<GaugeField> modifiable_gauge(const Config& config, std::string_view key) {
  auto gauge = config.node<GaugeField>(key);
  gauge->require_modifiable(config.path(key));
  return gauge;
}

}  // namespace trefoil
