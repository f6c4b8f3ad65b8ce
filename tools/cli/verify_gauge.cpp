// What `trefoil verify` tries on a derived gauge field.
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/force_check.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/service/gauge_fixing.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

/// The K of the action Re tr (K^dagger V). It is not gauge invariant, so it tries the whole chain rule.
Field probe_for(const GaugeField& gauge) { return noise(gauge.link_space(), 3); }

void add_force_of_probe(const Field& force, const DerivedGaugeField& gauge) {
  add_pulled_back(force, root_of(gauge), force_of_overlap(probe_for(gauge), gauge.links()), gauge);
}

bool has_force(const DerivedGaugeField& gauge) { return first_without_force(gauge, root_of(gauge)) == nullptr; }

}  // namespace

bool in_fixed_gauge(const Node& gauge) {
  const auto* derived = dynamic_cast<const DerivedGaugeField*>(&gauge);
  return derived != nullptr &&
         (dynamic_cast<const FixesGauge*>(derived) != nullptr || in_fixed_gauge(derived->parent()));
}

std::vector<Field> results_of(const DerivedGaugeField& gauge) {
  std::vector<Field> results{gauge.links()};
  if (!has_force(gauge)) return results;
  set_zero(results.emplace_back(gauge.link_space()));
  add_force_of_probe(results.back(), gauge);
  return results;
}

Findings verify_derived_gauge(const DerivedGaugeField& gauge, GaugeField& root, Context& context) {
  constexpr double step = 2e-4;
  constexpr double difference_limit = 1e-7;
  Findings findings;
  const Field projected(gauge.link_space());
  copy(projected, gauge.links());
  project_links(*context.service<GaugeKernels>(), projected, gauge);
  findings.push_back({"the links are in SU(3)", deviation(gauge.links(), projected), rounding_limit});

  if (has_force(gauge)) {
    const Field force = results_of(gauge).back();
    const Field probe = probe_for(gauge);
    const auto action = [&] { return dot(probe, gauge.links()).read_real().front(); };
    const ForceCheck found = check_force(*context.service<DynamicsKernels>(), root, force, action, step,
                                         RandomStream(0, "verify direction"));
    findings.push_back({"finite differences", found.error, difference_limit});

    const Field twice(force.space());
    copy(twice, force);
    add_force_of_probe(twice, gauge);
    axpby(0.0, force, 0.5, twice);
    findings.push_back({"the force is added", deviation(twice, force), rounding_limit});
  }
  if (in_fixed_gauge(gauge)) return findings;
  const Field wanted = rotated_links(gauge.links());
  const RotatedLinks rotated(root);
  findings.push_back({"gauge covariance", deviation(gauge.links(), wanted), rounding_limit});
  return findings;
}

}  // namespace trefoil::cli
