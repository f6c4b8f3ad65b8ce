#include "propagator_convention.hpp"

#include <numbers>

#include "trefoil/core/format.hpp"
#include "trefoil/field/gamma.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::io {
namespace {

Convention tmlqcd_convention(const DiracParameters& op) {
  Convention tmlqcd{FermionRecords::etmc, {.theta = *op.theta}, {2 * *op.kappa}};
  for (int d = 0; d < dimensions; ++d) tmlqcd.on_solution.theta[d] = -tmlqcd.on_source.theta[d];
  return tmlqcd;
}

}  // namespace

void SiteFactor::apply(const Space& space, std::span<Complex> values, std::int64_t first_site) const {
  if (*this == SiteFactor{}) return;
  const SpinMatrix spin = gamma(1);
  for (std::int64_t n = 0; n < std::ssize(values) / space.components; ++n) {
    const Coordinate x = global_site(*space.lattice, first_site + n);
    double angle = 0;
    for (int d = 0; d < dimensions; ++d) angle += std::numbers::pi * theta[d] * x[d] / space.lattice->global()[d];
    const Complex factor = std::polar(scale, angle);
    const std::span<Complex> psi = values.subspan(n * space.components, space.components);
    for (Complex& z : psi) z *= factor;
    if (gamma_y) multiply_site(spin, psi);
  }
}

Convention convention_of(const Config& config, const Space& space, int sources) {
  const auto name = config.get<std::string>("convention");
  if (name == "trefoil") return {};
  const DiracParameters op = own_parameters(config, "operator");
  const bool walls = op.ls && name != "tmlqcd";  // Their quark has the same normalisation in all codes.
  if (space.components != 12 || !(op.kappa || walls) || !op.theta) {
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
          {.scale = 2 * op.kappa.value_or(0.5), .gamma_y = true}};
}

}  // namespace trefoil::io
