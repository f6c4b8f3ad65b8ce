// One shift's part in multi-shift CG: its residual factor zeta, its direction and its solution.
//
// Near its end a solution is smoothed. The residuals r_k of CG are orthogonal, so the mean of the iterates with the
// weights 1 / |r_k|^2 has the least residual, of norm (sum of the weights)^(-1/2). Where CG is slow, that meets the
// tolerance nearly a digit sooner than the last iterate does.
#pragma once

#include <optional>

#include "shifted_recurrence.hpp"

namespace trefoil::krylov {

/// A step of CG on the operator without a shift.
struct CgStep {
  double alpha, beta;
  double memory;    ///< beta / alpha of the step before.
  double residual;  ///< |r| after it.
};

/// The arguments of `take_deferred_steps`.
struct DeferredSteps {
  std::vector<Field> p, x;
  std::vector<double> alphas, betas;
};

class ShiftedSolution {
 public:
  /// The recurrence works in `space`, on a residual that has been divided by `unit`.
  ShiftedSolution(const ShiftedSystem& system, const Space& space, double unit);

  /// Notes a step. A solution that has stopped stands still.
  void follow(const CgStep& step);
  /// Adds the steps that are noted to `steps`, and forgets them.
  void hand_over(DeferredSteps& steps);

  // These four may be called only when no step is noted.
  void smooth_if_near();
  void add_to_x() const;
  /// Adds all that it has found to x.
  void finish() const;
  /// The recurrence has multiplied its residual by `factor`.
  void rescale(double factor);

  void stop() { running_ = false; }
  void drop_smoothing() { smoothing_.reset(); }

  const Convergence& convergence() const { return *convergence_; }
  bool running() const { return running_; }
  /// |b - (A + shift) x| of the last iterate, as the recurrence has it.
  double residual() const { return residual_; }
  /// Since the last `rescale`.
  bool has_fallen_by(double factor) const { return residual_ < factor * largest_residual_; }
  /// Whether it meets its tolerance, or has lost its residual to rounding.
  bool has_arrived() const;

 private:
  /// The mean of the iterates is the last one less `lag` / `weight`. Weights are in units of the first.
  struct Smoothing {
    Field p, lag;
    double first_residual;  ///< It is also the unit of `lag`.
    double weight = 1;
    std::vector<double> alphas = {};
  };

  Convergence* convergence_;
  double shift_;
  double rounding_;
  Field p_, dx_;                        ///< As they were before the steps that are noted.
  std::vector<double> alphas_, betas_;  ///< Of those steps.
  double beta_ = 0;                     ///< Of the next.
  double unit_;                         ///< Of dx.
  double zeta_;                         ///< Its residual over that of the recurrence.
  double last_fall_ = 1;                ///< Of zeta.
  double residual_, largest_residual_;
  std::optional<Smoothing> smoothing_;
  bool running_ = true;
};

}  // namespace trefoil::krylov
