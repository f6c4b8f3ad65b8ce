// What the nodes of Krylov solvers share: their common keys, and the step from a node to a bound solver.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil::krylov {

/// The common keys of a node. Its schema decides which of them it has.
struct Settings {
  Settings(const Config& node, std::shared_ptr<SolverStatistics> totals);

  /// Whether the node has a criterion of its own, and so ignores the tolerance that its caller asks for.
  bool has_criterion() const { return tolerance || absolute_tolerance || heavy_quark_tolerance; }

  Config config;
  std::string type;
  std::optional<double> tolerance;
  std::optional<double> absolute_tolerance;
  std::optional<double> heavy_quark_tolerance;
  std::optional<Precision> precision;
  std::optional<int> max_iterations;
  std::optional<double> reliable_delta;
  std::shared_ptr<const Solver> nested;  ///< `solver` or `preconditioner`; may be null.
  std::shared_ptr<SolverStatistics> statistics;
};

/// A node's settings, with the operator and role that it is used for.
struct Binding : Settings {
  /// Throws an InputError if the settings do not suit them.
  Binding(const Settings& settings, OperatorPtr outer, Role role);

  OperatorPtr op;
  OperatorPtr inner;  ///< In the precision of the iteration.
  bool bounded;
};

/// The node of a solver `Bound`, which is constructed from a Binding.
template <class Bound>
class SolverNode : public Solver {
 public:
  explicit SolverNode(const Config& config) : settings_(config, statistics()) {}

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role role) const override {
    return std::make_unique<Bound>(Binding(settings_, std::move(op), role));
  }

 protected:
  Settings settings_;
};

}  // namespace trefoil::krylov
