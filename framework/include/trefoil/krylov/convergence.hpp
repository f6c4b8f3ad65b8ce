// The one place where a solve is declared converged, or given up.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {

/// A solve that stalls below this relative residual is held up by rounding.
constexpr double rounding_floor(Precision precision) { return 1000 * epsilon(precision); }

/// Follows the residual of one source.
class Convergence {
 public:
  /// `requested` is the caller's tolerance. It gives up after `patience` checks in a row that bring no progress.
  /// The source that `leads` writes the residual history.
  Convergence(const Binding& binding, Field x, Field b, double requested, int patience, bool leads);

  /// The first check: zeroes x unless it holds a guess. Returns b - A x, which may be b itself.
  static std::vector<Field> start(const std::vector<Convergence*>& sources, bool guess);

  /// Recomputes b - A x in the operator's precision, judges it, and returns it.
  static std::vector<Field> check(const std::vector<Convergence*>& sources);

  /// Notes iterations, and the |b - A x| that the method believes in after them.
  void count(int iterations, double estimate);

  /// Ends a bounded solve on that belief, without a check.
  void accept_estimate();

  void give_up(const std::string& reason);

  bool finished() const { return result_.converged || stopped_; }
  /// Whether the last check has brought no progress.
  bool stalls() const { return checks_since_best_ > 0; }
  const SolveResult& result() const { return result_; }
  const Field& x() const { return x_; }
  const Field& b() const { return b_; }
  double requested() const { return requested_; }

  /// |b - A x| at the last check, and the value at which the next one is expected to pass.
  double residual() const { return residual_; }
  double target() const;

  /// The last value of `count`, relative to |b|.
  double relative_estimate() const { return relative(estimate_); }

 private:
  static constexpr double unlimited = std::numeric_limits<double>::infinity();

  double relative(double residual) const { return residual == 0 ? 0 : residual / reference_; }
  double largest_residual() const;
  void judge(const Field& residual, double size);
  void conclude(double residual, bool other_criteria_met);
  std::string why_stalled() const;

  const Binding* binding_;
  Field x_;
  Field b_;
  double requested_;
  int patience_;
  bool leads_;
  bool stopped_ = false;
  double reference_ = 0;
  double residual_ = 0;
  double estimate_ = 0;
  double heavy_quark_ = 0;  ///< Stays zero unless it is asked for.
  double best_ = unlimited;
  double best_heavy_quark_ = unlimited;
  int checks_since_best_ = 0;
  SolveResult result_;
};

}  // namespace trefoil::krylov
