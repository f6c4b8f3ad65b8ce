// The search, within the model, for the levels, schemes and steps that take the least time.
#pragma once

#include "error_model.hpp"

namespace trefoil::cli::hmc_tuning {

struct Choice {
  Plan plan;
  double steps;  ///< On the outermost level.
  double seconds;
};

struct Goal {
  double variance;
  /// Without this, the time follows the forces smoothly, and so tells two splittings apart.
  bool whole_steps;
};

/// The plan with the fewest steps that meet the goal.
Choice choice_of(const ErrorModel& model, const Plan& plan, const Goal& goal);

/// Anneals from `start`, with a fixed seed. The result is no slower than that. It keeps a term without a force on the
/// outermost level.
Choice best_plan(const ErrorModel& model, const std::vector<Scheme>& schemes, const Plan& start, const Goal& goal,
                 int attempts);

}  // namespace trefoil::cli::hmc_tuning
