// What `trefoil tune` asks of a task that runs molecular dynamics.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "trefoil/core/json.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {

/// An update of the momenta and then one of the links, in units of the step.
struct Stage {
  double kick;
  double drift;
  double gradient = 0;  ///< The kick takes its force at the links exp(-i gradient step^2 force) U.
};

/// One step of a symmetric integrator.
struct Scheme {
  std::string name;
  Json keys;  ///< Those of a level that choose it.
  std::vector<Stage> stages;
  /// The typical coefficient of those errors of order step^4 that hold the force more than once.
  double residue;
};

/// A link update of a time scale is `steps` steps of the next; that of the last moves the links.
struct TimeScale {
  Scheme scheme;
  int steps;
};

/// Adds `weight` times the force of one level's terms to a field.
using LevelForce = std::function<void(const Field& sum, int level, double weight)>;

/// An ability of a Task. No call writes a file.
class TunableChain {
 public:
  virtual GaugeField& gauge() const = 0;
  virtual double length() const = 0;
  /// Equal distributions have equal texts.
  virtual std::string distribution() const = 0;

  /// Outermost first.
  virtual std::vector<TimeScale> time_scales() const = 0;
  /// By level, the task's keys that name or hold its terms.
  virtual std::vector<std::vector<std::string>> term_keys() const = 0;
  /// Those that are worth trying.
  virtual std::vector<Scheme> schemes() const = 0;

  /// Takes the links and the solvers' state from the chain's checkpoint, if it has one.
  virtual void read_checkpoint() = 0;

  /// Moves the links and the momenta as a trajectory does, but with these time scales and forces.
  virtual void integrate(const std::vector<TimeScale>& scales, const LevelForce& force, const Field& momenta,
                         double length) const = 0;

  /// Puts time scales, and the list of terms for each, into the object of such a task.
  virtual void write(Json& task, const std::vector<TimeScale>& scales, const std::vector<Json>& terms) const = 0;

 protected:
  ~TunableChain() = default;
};

}  // namespace trefoil
