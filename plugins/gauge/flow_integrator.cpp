#include "flow_integrator.hpp"

#include <algorithm>
#include <cmath>

#include "directions.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {
namespace {

/// A rest below this share of a step is rounding, and is added to the step before it.
constexpr double negligible_share = 1e-6;

/// The shortest waves of a smooth field decay at the rate 4 (1 - 4 c1) per direction. A step of third order amplifies
/// them once its size times their rate exceeds 2.51. This is rounded down to what a user would type.
double longest_step(FlowAction action) {
  return std::floor(100 * 2.51 / (4 * action.directions * (1 - 4 * action.c1))) / 100;
}

}  // namespace

FlowIntegrator::FlowIntegrator(const Config& config)
    : context_(config.context()),
      kernels_(context_.service<FlowKernels>()),
      dynamics_(context_.service<DynamicsKernels>()),
      action_{config.get<std::string>("action") == "symanzik" ? -1.0 / 12 : 0, directions_of(config),
              config.node<GaugeField>("gauge")->open()},
      until_(config.get<double>("until")),
      step_(config.get<double>("step")),
      tolerance_(config.find<double>("tolerance")) {
  constexpr double most_steps = 1e6;
  if (action_.open && action_.c1 != 0)
    config.fail("action", "the links have open boundaries, for which only Wilson's flow is defined; remove this key");
  if (step_ > longest_step(action_)) {
    config.fail("step", text("this flow is unstable with steps of {}; use at most {}", step_, longest_step(action_)));
  }
  if (!adaptive() && until_ > most_steps * step_) {
    config.fail("step", text("the flow time {} would take more than a million steps of {}; use a larger step, or a "
                             "`tolerance`",
                             until_, step_));
  }
}

std::size_t FlowIntegrator::workspace(const Space& links, std::size_t visitor_bytes) const {
  const std::size_t copies = adaptive() ? 2 : 1;
  const Space exponents{links.backend, links.lattice, FlowKernels::exponent_components};
  const std::size_t stepping = copies * exponents.bytes() + border_bytes(links, action_.depth());
  return copies * links.bytes() + std::max(stepping, visitor_bytes);
}

int FlowIntegrator::run(const Field& v, const Field& u, const Visitor& visit) const {
  if (adaptive()) return run_adaptive(v, u, visit);
  run_fixed(v, u, visit);
  return 0;
}

/// The steps write to v and to another field in turn, such that the last one writes to v.
void FlowIntegrator::run_fixed(const Field& v, const Field& u, const Visitor& visit) const {
  const int steps = std::max(1, static_cast<int>(std::ceil(until_ / step_ - negligible_share)));
  const std::array<Field, 2> fields{v, Field(v.space())};
  for (int n = 1; n <= steps; ++n) {
    const Field& to = fields[(steps - n) % 2];
    const Field& other = fields[1 - (steps - n) % 2];
    kernels_->step(to, other, n == 1 ? u : other, n < steps ? step_ : until_ - (n - 1) * step_, action_);
    const double time = n < steps ? n * step_ : until_;
    visit(time, to);
    show_progress(time);
  }
}

/// The estimate of the error is of third order in the step.
int FlowIntegrator::run_adaptive(const Field& v, const Field& u, const Visitor& visit) const {
  constexpr double safety = 0.9;
  constexpr double most_growth = 4;
  const Field error(v.space());
  Field next = v;
  Field reached(v.space());
  int rejected = 0;
  double h = step_;
  for (double time = 0; time < until_;) {
    const bool last = until_ - time < h * (1 + negligible_share);
    if (last) h = until_ - time;
    kernels_->step_with_error(next, error, time == 0 ? u : reached, h, action_);
    const LinkNorms norms = dynamics_->link_norms(error);
    if (!std::isfinite(norms.root_mean_square)) throw std::runtime_error("the links to be flowed hold NaN");
    if (norms.largest <= *tolerance_) {
      time = last ? until_ : time + h;
      std::swap(reached, next);
      visit(time, reached);
    } else if (h < negligible_share * *tolerance_) {
      throw std::runtime_error("no step of the flow is short enough, so the links are not in SU(3)");
    } else {
      ++rejected;
    }
    h = std::min(longest_step(action_), h * std::min(most_growth, safety * std::cbrt(*tolerance_ / norms.largest)));
    show_progress(time);
  }
  if (reached.storage(0) != v.storage(0)) copy(v, reached);
  return rejected;
}

void FlowIntegrator::show_progress(double time) const {
  if (context_.log().wants_progress()) context_.log().progress(text("flow: time {:.3f} of {}", time, until_));
}

}  // namespace trefoil
