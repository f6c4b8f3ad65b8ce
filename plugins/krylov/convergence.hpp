// The one place where a solve is declared converged, or given up.
#pragma once

#include <string>

#include "trefoil/solver.hpp"

namespace trefoil {

/// Follows the true residual of one source.
class Convergence {
 public:
  /// It gives up after `patience` checks in a row that bring no progress.
  Convergence(OperatorPtr op, Field x, Field b, double tolerance, int patience);

  /// The first check: zeroes x unless it holds a guess. Like `check`, it leaves b - A x in `residual`.
  void start(const Field& residual, bool guess);

  /// Recomputes the residual in the operator's precision, and judges it.
  void check(const Field& residual);

  void give_up(const std::string& reason);

  bool finished() const { return result_.converged || !result_.failure.empty(); }
  SolveResult& result() { return result_; }
  const Field& x() const { return x_; }

  /// |b - A x| at the last check, and the value that it has to reach.
  double residual() const { return residual_; }
  double target() const { return tolerance_ * reference_; }

 private:
  void measure(const Field& residual);
  void judge();

  OperatorPtr op_;
  Field x_;
  Field b_;
  double tolerance_;
  int patience_;
  double reference_ = 0;
  double residual_ = 0;
  double best_ = 0;
  int checks_since_best_ = 0;
  SolveResult result_;
};

}  // namespace trefoil
