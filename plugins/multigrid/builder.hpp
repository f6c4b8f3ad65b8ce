// From an operator that is to be preconditioned, to its cycle.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "hierarchy.hpp"

namespace trefoil::multigrid {

/// An operator as a form of one on all sites.
struct System {
  explicit System(OperatorPtr op) : whole(std::move(op)) {
    adjoint_last = peel_adjoint();
    if (const auto* close = ability<CloseTo>(*whole)) {
      distance = close->distance();
      whole = close->unperturbed();
    }
    if (const auto* complement = ability<ComplementOf>(*whole)) {
      schur = complement->form();
      whole = complement->whole();
    }
    adjoint = peel_adjoint() != adjoint_last ? Adjoint::yes : Adjoint::no;
  }

  bool peel_adjoint() {
    const auto* wrapped = ability<AdjointOf>(*whole);
    if (wrapped != nullptr) whole = wrapped->original();
    return wrapped != nullptr;
  }

  OperatorPtr oriented(const OperatorPtr& op) const { return adjoint == Adjoint::yes ? adjoint_operator(op) : op; }

  /// The same in every run.
  std::string name() const {
    const Origin origin = ability<Stencil>(*whole)->origin();
    Json parts{origin.kind, origin.hops, origin.local, adjoint == Adjoint::yes, schur.has_value()};
    if (distance != 0) parts.push_back(distance);
    return parts.dump();
  }

  OperatorPtr whole;
  std::optional<SchurForm> schur;
  Adjoint adjoint = Adjoint::no;
  bool adjoint_last = false;  ///< Whether an adjoint is taken of the Schur complement, not only before it.
  double distance = 0;        ///< As in CloseTo.
};

/// Binds the solver under `key` with a preconditioner that is not its own.
std::unique_ptr<BoundSolver> bind_around(const Config& config, const char* key, OperatorPtr op, Role role,
                                         std::function<std::unique_ptr<BoundSolver>(OperatorPtr)> preconditioner);

/// Puts the cycle of one system together, from the coarsest lattice up.
class Builder {
 public:
  /// `low_modes` is null for a cycle without deflation.
  Builder(const Config& config, const Hierarchy& hierarchy, const System& system, std::shared_ptr<LowModes> low_modes);

  std::vector<OperatorPtr> coarse_operators() const { return {operators_.begin() + 1, operators_.end()}; }

  /// For the system itself, in the precision of the finest lattice.
  std::unique_ptr<BoundSolver> finest() const;

 private:
  OperatorPtr on_lattice(std::size_t n) const;
  std::unique_ptr<BoundSolver> cycle_on(std::size_t n, const OperatorPtr& working) const;
  std::unique_ptr<BoundSolver> coarse_solver(const Config& level, std::size_t n, const OperatorPtr& working) const;

  const Config& config_;
  const Hierarchy& hierarchy_;
  const System& system_;
  std::shared_ptr<LowModes> low_modes_;
  std::vector<OperatorPtr> operators_;  ///< By lattice.
};

}  // namespace trefoil::multigrid
