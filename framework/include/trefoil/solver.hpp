// Linear solvers. A Solver is a recipe; bound to an operator, it solves.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trefoil/operator.hpp"

namespace trefoil {

/// What a task asks of a solver that states no tolerance.
inline constexpr double default_tolerance = 1e-10;

struct SolveRequest {
  /// The |b - A x| / |b| that the caller needs, one per source or one for all. A solver's own tolerance overrides it.
  std::vector<double> tolerances = {default_tolerance};
  /// Whether x holds a guess. Otherwise it is not read.
  bool guess = false;

  double tolerance(std::size_t source) const { return tolerances[tolerances.size() == 1 ? 0 : source]; }
};

struct SolveResult {
  int iterations = 0;
  /// |b - A x| / |b|, recomputed in the operator's precision. With b = 0, relative to the initial residual.
  double true_residual = 0;
  bool converged = false;
  /// If not converged: why, and what might help.
  std::string failure;
};

class BoundSolver : public Component {
 public:
  /// Solves A x[i] = b[i]. Sources converge independently; one that does not is a result, not an exception.
  virtual std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request = {}) = 0;

  /// The most temporary memory that a batch of this size needs.
  virtual std::size_t workspace(std::size_t sources) const = 0;
};

/// A node of kind "solver".
class Solver : public Node {
 public:
  /// Does no field work. Throws an InputError if the operator lacks an ability that the solver needs.
  virtual std::unique_ptr<BoundSolver> bind(OperatorPtr op) const = 0;
};

/// The operator that a solver at JSON path `path` iterates with, given its `precision` key. Throws an InputError if the
/// operator has no copy in that precision.
OperatorPtr iteration_operator(const OperatorPtr& op, std::optional<Precision> precision, const std::string& path);

}  // namespace trefoil
