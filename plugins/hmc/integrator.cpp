#include "integrator.hpp"

#include <algorithm>
#include <utility>

#include "trefoil/field/blas.hpp"

namespace trefoil::hmc {

Integrator::Integrator(Context& context, const std::vector<TimeScale>& scales, std::shared_ptr<GaugeField> gauge,
                       LevelForce add_force)
    : gauge_(std::move(gauge)), kernels_(context.service<DynamicsKernels>()), add_force_(std::move(add_force)) {
  for (const auto& [scheme, steps] : scales) levels_.push_back({scheme.stages, steps});
}

std::size_t Integrator::workspace() const {
  const auto displaces = [](const Level& level) {
    return std::ranges::any_of(level.stages, [](const Stage& stage) { return stage.gradient != 0; });
  };
  return std::ranges::any_of(levels_, displaces) ? gauge_->links().space().bytes() : 0;
}

void Integrator::integrate(const Field& momenta, double length, const std::function<void(double)>& moved) {
  for (Level& level : levels_) level.pending_kick = 0;
  Motion motion{momenta, moved};
  advance(motion, 0, length);
  apply_pending_kicks(momenta);
}

void Integrator::advance(Motion& motion, int level, double length) {
  if (level == std::ssize(levels_)) {
    apply_pending_kicks(motion.momenta);
    kernels_->move_links(gauge_->modify(), motion.momenta, length);
    return motion.moved(motion.time += length);
  }
  const double step = length / levels_[level].steps;
  for (int n = 0; n < levels_[level].steps; ++n) {
    for (const Stage& stage : levels_[level].stages) {
      levels_[level].pending_kick += stage.kick * step;
      levels_[level].displacement = stage.gradient * step * step;
      if (stage.drift != 0) advance(motion, level + 1, stage.drift * step);
    }
  }
}

/// Kicks commute. One from displaced links comes last, so that the operators are built on these links only once.
void Integrator::apply_pending_kicks(const Field& momenta) {
  for (int level = 0; level < std::ssize(levels_); ++level) {
    if (levels_[level].displacement != 0) continue;
    const double kick = std::exchange(levels_[level].pending_kick, 0);
    if (kick != 0) add_force_(momenta, level, -kick);
  }
  for (int level = 0; level < std::ssize(levels_); ++level) {
    const double kick = std::exchange(levels_[level].pending_kick, 0);
    if (kick != 0) kick_from_displaced_links(momenta, level, kick, levels_[level].displacement);
  }
}

/// To the order of the scheme, this is the kick with the force-gradient term, and needs no second derivative.
void Integrator::kick_from_displaced_links(const Field& momenta, int level, double kick, double displacement) {
  const Field start(momenta.space());
  {
    const Field force(momenta.space());
    set_zero(force);
    add_force_(force, level, 1);
    copy(start, gauge_->links());
    kernels_->move_links(gauge_->modify(), force, -displacement);
  }
  add_force_(momenta, level, -kick);
  copy(gauge_->modify(), start);
}

}  // namespace trefoil::hmc
