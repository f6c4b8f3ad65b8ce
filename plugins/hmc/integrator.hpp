// Nested symmetric integrators. A link update of a level is `steps` steps of the next; that of the last moves the
// links.
#pragma once

#include <functional>

#include "action.hpp"

namespace trefoil::hmc {

class Integrator {
 public:
  /// Reads a task's key `levels`.
  Integrator(const Config& config, std::shared_ptr<GaugeField> gauge, Action& action);

  /// Moves the links and the momenta. `moved` gets the time so far after each update of the links.
  void integrate(const Field& momenta, double length, const std::function<void(double)>& moved);

  /// Beside that of the action.
  std::size_t workspace() const;

 private:
  /// An update of the momenta and then one of the links, in units of the step.
  struct Stage {
    double kick;
    double drift;
    double gradient = 0;  ///< The kick takes its force at the links exp(-i gradient step^2 force) U.
  };

  struct Level {
    std::vector<Stage> stages;
    int steps;
    double pending_kick = 0;  ///< Kicks add up until the links move, which saves a force where two steps meet.
  };

  struct Motion {
    const Field& momenta;
    const std::function<void(double)>& moved;
    double time = 0;
  };

  static std::vector<Stage> stages_of(const Config& config, const std::string& level);

  void advance(Motion& motion, int level, double length);
  void apply_pending_kicks(const Field& momenta);
  void kick_from_displaced_links(const Field& momenta, int level, double kick, double displacement);

  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  Action& action_;
  std::vector<Level> levels_;
};

}  // namespace trefoil::hmc
