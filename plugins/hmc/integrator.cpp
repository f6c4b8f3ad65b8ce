#include "integrator.hpp"

#include <algorithm>
#include <utility>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"

namespace trefoil::hmc {

std::vector<Integrator::Stage> Integrator::stages_of(const Config& config, const std::string& level) {
  const auto name = config.get<std::string>(level + "/integrator");
  const std::optional<double> stated = config.find<double>(level + "/lambda");
  if (name == "omelyan2") {
    const double lambda = stated.value_or(0.1931833275);
    return {{lambda, 0.5}, {1 - 2 * lambda, 0.5}, {lambda, 0}};
  }
  if (stated) config.fail(level + "/lambda", "only omelyan2 has this parameter; remove the key");
  if (name == "leapfrog") return {{0.5, 1}, {0.5, 0}};
  if (name == "force_gradient") return {{1.0 / 6, 0.5}, {2.0 / 3, 0.5, 1.0 / 24}, {1.0 / 6, 0}};
  if (name == "abadaba") {
    // ABADABA of Schaefers, Finkenrath, Guenther and Knechtli, arXiv:2403.10370. It starts with the links.
    constexpr double a = 0.089775972994422;
    constexpr double b = 0.247597680043986;
    constexpr double c = 0.006911440413815;
    return {{0, a}, {b, 0.5 - a}, {1 - 2 * b, 0.5 - a, 2 * c / (1 - 2 * b)}, {b, a}};
  }

  // Omelyan, Mryglod and Folk's scheme of fourth order with five forces.
  constexpr double a1 = 0.08398315262876693;
  constexpr double a2 = 0.6822365335719091;
  constexpr double a3 = 0.5 - a1 - a2;
  constexpr double b1 = 0.2539785108410595;
  constexpr double b2 = -0.03230286765269967;
  return {{a1, b1}, {a2, b2}, {a3, 1 - 2 * (b1 + b2)}, {a3, b2}, {a2, b1}, {a1, 0}};
}

Integrator::Integrator(const Config& config, std::shared_ptr<GaugeField> gauge, Action& action)
    : gauge_(std::move(gauge)), kernels_(config.context().service<DynamicsKernels>()), action_(action) {
  for (int n = 0; config.has(text("levels/{}", n)); ++n) {
    const std::string level = text("levels/{}", n);
    levels_.push_back({stages_of(config, level), config.get<int>(level + "/steps")});
  }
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
      if (stage.gradient == 0) {
        levels_[level].pending_kick += stage.kick * step;
      } else {
        kick_from_displaced_links(motion.momenta, level, stage.kick * step, stage.gradient * step * step);
      }
      if (stage.drift != 0) advance(motion, level + 1, stage.drift * step);
    }
  }
}

void Integrator::apply_pending_kicks(const Field& momenta) {
  for (int level = 0; level < std::ssize(levels_); ++level) {
    const double kick = std::exchange(levels_[level].pending_kick, 0);
    if (kick != 0) action_.add_force(momenta, level, -kick);
  }
}

/// To the order of the scheme, this is the kick with the force-gradient term, and needs no second derivative.
void Integrator::kick_from_displaced_links(const Field& momenta, int level, double kick, double displacement) {
  apply_pending_kicks(momenta);  // while operators are still built on these links
  const Field start(momenta.space());
  {
    const Field force(momenta.space());
    set_zero(force);
    action_.add_force(force, level, 1);
    copy(start, gauge_->links());
    kernels_->move_links(gauge_->modify(), force, -displacement);
  }
  action_.add_force(momenta, level, -kick);
  copy(gauge_->modify(), start);
}

}  // namespace trefoil::hmc
