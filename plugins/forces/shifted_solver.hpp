// Solves (Q^2 + shift) x = b for a rational term, with whatever solver the term names.
#pragma once

#include "trefoil/gauge/rational_approximation.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil::forces {

/// It is bound to one list of shifts.
class ShiftedSolver : public Component {
 public:
  /// x has a field for each shift. Each result is verified.
  virtual std::vector<SolveResult> solve(Fields x, const Field& b, double tolerance) = 0;

  virtual std::size_t workspace() const = 0;

  /// As in BoundSolver.
  virtual void forget() {}
};

/// All shifts share one Krylov space if the solver offers that. Otherwise each has a solve of its own, or two if the
/// solver does not prefer a positive operator.
std::unique_ptr<ShiftedSolver> bind_shifts(const Solver& solver, const RationalApproximation& approximation,
                                           std::vector<double> shifts,
                                           const std::shared_ptr<const DynamicsKernels>& kernels);

/// The same for any positive operator in the place of Q^2, with one solve for a shift at most.
std::unique_ptr<ShiftedSolver> bind_shifts(const Solver& solver, const OperatorPtr& positive,
                                           std::vector<double> shifts);

}  // namespace trefoil::forces
