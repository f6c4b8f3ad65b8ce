#include "propagator_convention.hpp"

#include <nlohmann/json.hpp>
#include <numbers>
#include <utility>

#include "trefoil/core/format.hpp"

namespace trefoil::io {
namespace {

/// gamma_y psi = (-psi_3, psi_2, psi_1, -psi_0)
void multiply_by_gamma_y(std::span<Complex> psi) {
  for (int c = 0; c < 3; ++c) {
    psi[c] = -std::exchange(psi[9 + c], -psi[c]);
    std::swap(psi[3 + c], psi[6 + c]);
  }
}

Convention tmlqcd_convention(const Config& op) {
  Convention tmlqcd{FermionRecords::etmc, {}, {2 * op.get<double>("kappa")}};
  for (int d = 0; d < dimensions; ++d) {
    const Json& boundary = op.json()["boundary"][d];
    const double theta = boundary.is_number() ? boundary.get<double>() : boundary == "antiperiodic" ? 1 : 0;
    tmlqcd.on_source.theta[d] = theta;
    tmlqcd.on_solution.theta[d] = -theta;
  }
  return tmlqcd;
}

}  // namespace

void SiteFactor::apply(const Space& space, std::span<Complex> values, std::int64_t first_site) const {
  if (*this == SiteFactor{}) return;
  for (std::int64_t n = 0; n < std::ssize(values) / space.components; ++n) {
    const Coordinate x = global_site(*space.lattice, first_site + n);
    double angle = 0;
    for (int d = 0; d < dimensions; ++d) angle += std::numbers::pi * theta[d] * x[d] / space.lattice->global()[d];
    const Complex factor = std::polar(scale, angle);
    const std::span<Complex> psi = values.subspan(n * space.components, space.components);
    for (Complex& z : psi) z *= factor;
    if (gamma_y) multiply_by_gamma_y(psi);
  }
}

Convention convention_of(const Config& config, const Space& space, int sources) {
  const auto name = config.get<std::string>("convention");
  if (name == "trefoil") return {};
  const Config op = config.of("operator");
  if (space.components != 12 || !op.has("kappa") || !op.has("boundary")) {
    config.fail("convention", name + R"( needs an operator of one flavour with the keys "kappa" and "boundary")");
  }
  if (name == "tmlqcd") return tmlqcd_convention(op);
  if (sources != 12) {
    config.fail("convention", text("{} needs 12 sources, one for each spin and colour, and there are {}; use such a "
                                   "source, or the convention trefoil or tmlqcd",
                                   name, sources));
  }
  return {name == "chroma" ? FermionRecords::chroma : FermionRecords::usqcd,
          {.gamma_y = true},
          {.scale = 2 * op.get<double>("kappa"), .gamma_y = true}};
}

}  // namespace trefoil::io
