// Nested symmetric integrators. A link update of a level is `steps` steps of the next; that of the last moves the
// links.
#pragma once

#include <functional>

#include "trefoil/core/context.hpp"
#include "trefoil/gauge/tunable_chain.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::hmc {

class Integrator {
 public:
  Integrator(Context& context, const std::vector<TimeScale>& scales, std::shared_ptr<GaugeField> gauge,
             LevelForce add_force);

  /// Moves the links and the momenta. `moved` gets the time so far after each update of the links.
  void integrate(const Field& momenta, double length, const std::function<void(double)>& moved);

  /// Beside that of the action.
  std::size_t workspace() const;

 private:
  struct Level {
    std::vector<Stage> stages;
    int steps;
    double pending_kick = 0;  ///< Kicks add up until the links move, which saves a force where two steps meet.
    double displacement = 0;  ///< Of the links for that kick. A stage that has one stands between two drifts.
  };

  struct Motion {
    const Field& momenta;
    const std::function<void(double)>& moved;
    double time = 0;
  };

  void advance(Motion& motion, int level, double length);
  void apply_pending_kicks(const Field& momenta);
  void kick_from_displaced_links(const Field& momenta, int level, double kick, double displacement);

  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  LevelForce add_force_;
  std::vector<Level> levels_;
};

}  // namespace trefoil::hmc
