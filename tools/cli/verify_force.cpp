#include <algorithm>
#include <limits>

#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/force_check.hpp"
#include "verify.hpp"

namespace trefoil::cli {

namespace {

/// An action may turn faster than the usual step follows, as that of HISQ does on rough links. A wrong force fails at
/// any step.
double difference_error(ForceTerm& term, GaugeField& gauge, const Field& force, Context& context) {
  const auto action = [&] { return term.action(gauge); };
  double least = std::numeric_limits<double>::infinity();
  for (const double step : {5e-4, 5e-5, 5e-6}) {
    const RandomStream direction(0, "verify direction");
    least =
        std::min(least, check_force(*context.service<DynamicsKernels>(), gauge, force, action, step, direction).error);
    if (least <= solver_limit) break;
  }
  return least;
}

}  // namespace

Field force_of(ForceTerm& term, const GaugeField& gauge) {
  Field force(gauge.links().space());
  set_zero(force);
  term.refresh(gauge, RandomStream(0, "verify term"));
  if (term.has_force()) term.add_force(force, gauge, 1);
  return force;
}

Findings verify_force_term(ForceTerm& term, GaugeField& gauge, Context& context) {
  Findings findings;
  const Field force = force_of(term, gauge);
  const double action = term.action(gauge);
  const auto relative = [&](double other) { return std::abs(other - action) / std::max(std::abs(action), 1.0); };
  findings.push_back(
      {"refresh returns the action", relative(term.refresh(gauge, RandomStream(0, "verify term"))), solver_limit});
  if (term.has_force()) {
    findings.push_back({"finite differences", difference_error(term, gauge, force, context), solver_limit});

    const Field sum(force.space());
    copy(sum, force);
    term.add_force(sum, gauge, -3);
    axpby(0.0, force, -0.5, sum);
    findings.push_back({"the force is added with its weight", deviation(sum, force), solver_limit});
  }
  if (const std::optional<Field> phi = term.pseudofermion()) copy(*phi, gauge_rotated(*phi));
  const RotatedLinks rotated(gauge);
  findings.push_back({"gauge invariance", relative(term.action(gauge)), solver_limit});
  return findings;
}

}  // namespace trefoil::cli
