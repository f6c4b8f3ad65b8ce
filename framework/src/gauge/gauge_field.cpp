#include "trefoil/gauge/gauge_field.hpp"

#include <nlohmann/json.hpp>

namespace trefoil {

void GaugeField::describe(Json& report) const {
  report["lattice"] = links_.lattice().global();
  report["grid"] = links_.lattice().grid();
}

}  // namespace trefoil
