// Linear solvers. A Solver is a recipe; bound to an operator, it solves.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/solver_statistics.hpp"

namespace trefoil {

class Config;

/// What a task asks of a solver that states no tolerance.
inline constexpr double default_tolerance = 1e-10;

/// What a solver is bound for.
enum class Role {
  /// A task, a force term or a host receives the answer: converged means that the true residual was recomputed.
  verified,
  /// A preconditioner, smoother, coarse solver or setup. It verifies nothing, and reaching its limit is no failure.
  bounded
};

struct SolveRequest {
  /// The |b - A x| / |b| that the caller needs, one per source or one for all. A solver's own tolerance overrides it.
  /// With 0, a bounded solver runs to its limit.
  std::vector<double> tolerances = {default_tolerance};
  /// Whether x holds a guess. Otherwise it is not read.
  bool guess = false;

  double tolerance(std::size_t source) const { return tolerances[tolerances.size() == 1 ? 0 : source]; }
};

struct SolveResult {
  int iterations = 0;
  /// |b - A x| / |b|, recomputed in the operator's precision. With b = 0, relative to the initial residual.
  /// From a bounded solver, this and `converged` are estimates.
  double true_residual = 0;
  bool converged = false;
  /// If not converged: why, and what might help. Empty if a bounded solver has reached its limit.
  std::string failure;
  /// The relative residual of the guess.
  double initial_residual = 1;
};

/// How a verified solve went, for the slowest of its sources.
struct Outcome {
  int iterations;
  double reduction;  ///< The last residual over the first.
  bool failed;
};

class BoundSolver : public Component {
 public:
  /// Solves A x[i] = b[i]. Sources converge independently; one that does not is a result, not an exception.
  virtual std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request = {}) = 0;

  /// The most temporary memory that a batch of this size needs.
  virtual std::size_t workspace(std::size_t sources) const = 0;

  /// Asked for tolerance 0 and given no guess, a solver returns x = K b. These say whether K is the same for every b,
  /// and whether it is Hermitian; a solver that takes this one as its preconditioner may need either.
  virtual bool linear() const { return false; }
  virtual bool hermitian() const { return false; }

  /// Does now what the next solve would do first, such as a multigrid's setup. A caller that is about to fill the
  /// memory with sources calls it before it does.
  virtual void prepare() {}

  /// Drops the earlier solutions from which it makes guesses, so that the next solve does not depend on them.
  virtual void forget() {}

  /// Tells a preconditioner how the solve that it served went. After a failure, it returns true if it has changed so
  /// that one more try is worthwhile.
  virtual bool review(const Outcome& /*outcome*/) { return false; }

  /// A preconditioner that is slow on some operators may let CG take over from the solver that it serves. It then says
  /// about how many iterations of CG one of its calls costs.
  virtual std::optional<double> fallback_cost() const { return std::nullopt; }
};

/// A node of kind "solver".
class Solver : public Node {
 public:
  /// Does no field work. Throws an InputError if the operator lacks an ability that the solver needs, or if the stack
  /// is unsound.
  virtual std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role role = Role::verified) const = 0;

  /// Whether the method solves any other operator through its normal equations. A caller that needs (A A^dagger)^-1
  /// then binds it to that product, and otherwise to A and to A^dagger.
  virtual bool prefers_positive() const { return false; }

  /// The JSON path of a key that states when this solver stops, so that it ignores the tolerance of a request. By
  /// default that is the node's own `tolerance`, `absolute_tolerance` or `heavy_quark_tolerance`. A node that leaves
  /// the stopping to another one answers for that.
  virtual std::optional<std::string> stated_criterion() const { return criterion_; }

  void describe(Json& report) const override { statistics_->describe(report); }

 protected:
  /// For everything that is bound from this node to add to.
  const std::shared_ptr<SolverStatistics>& statistics() const { return statistics_; }

 private:
  friend class Graph;

  /// The graph calls it once the node is built.
  void read_common_keys(const Config& config);

  std::optional<std::string> criterion_;
  std::shared_ptr<SolverStatistics> statistics_ = std::make_shared<SolverStatistics>();
};

/// An ability of a Solver node: to take its preconditioner from the caller, as the levels of a multigrid do.
class Preconditionable {
 public:
  /// Solver::bind, with `preconditioner` in the place of the node's own.
  virtual std::unique_ptr<BoundSolver> bind_with(std::shared_ptr<const Solver> preconditioner, OperatorPtr op,
                                                 Role role) const = 0;

 protected:
  ~Preconditionable() = default;
};

class BoundMultiShift : public Component {
 public:
  /// Solves (A + shifts[j]) x[i * shifts.size() + j] = b[i], for shifts that are not negative, in any order. Results
  /// and tolerances are ordered like x, and each result is verified. It takes no guess.
  virtual std::vector<SolveResult> solve(Fields x, Fields b, const std::vector<double>& shifts,
                                         const SolveRequest& request = {}) = 0;

  virtual std::size_t workspace(std::size_t sources, std::size_t shifts) const = 0;
};

/// An ability of a Solver node: to solve for many shifts of a positive operator in one Krylov space.
class MultiShift {
 public:
  /// False if the node's settings rule it out, as a preconditioner does.
  virtual bool takes_shifts() const { return true; }

  /// Throws like Solver::bind.
  virtual std::unique_ptr<BoundMultiShift> bind_shifts(OperatorPtr op) const = 0;

 protected:
  ~MultiShift() = default;
};

/// Null unless the solver has that ability, and takes shifts.
inline const MultiShift* multi_shift_of(const Solver& solver) {
  const auto* able = dynamic_cast<const MultiShift*>(&solver);
  return able != nullptr && able->takes_shifts() ? able : nullptr;
}

/// The operator that a solver at JSON path `path` iterates with, given its `precision` key. Throws an InputError if the
/// operator has no copy in that precision.
OperatorPtr iteration_operator(const OperatorPtr& op, std::optional<Precision> precision, const std::string& path);

}  // namespace trefoil
