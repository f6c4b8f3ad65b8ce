#include "trefoil/field/boundary.hpp"

#include <nlohmann/json.hpp>
#include <numbers>

#include "trefoil/core/config.hpp"

namespace trefoil {

std::array<Complex, 4> boundary_phases(const Config& config) {
  std::array<Complex, 4> phases{1.0, 1.0, 1.0, -1.0};
  for (int d = 0; config.has("boundary") && d < dimensions; ++d) {
    const Json& boundary = config.json().at("boundary").at(d);
    if (boundary == "periodic" || boundary == 0) {
      phases[d] = 1;
    } else if (boundary == "antiperiodic" || boundary == 1 || boundary == -1) {
      phases[d] = -1;
    } else {
      phases[d] = std::polar(1.0, std::numbers::pi * std::fmod(boundary.get<double>(), 2));
    }
  }
  return phases;
}

}  // namespace trefoil
