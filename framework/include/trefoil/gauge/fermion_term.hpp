// What the terms with a pseudofermion share. S is the asymmetric Schur complement on the sites where phi lives:
// the odd ones, unless the term chooses the others.
#pragma once

#include "trefoil/core/config.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil {

/// The node at the key `operator`. Throws an InputError if it has no even-odd blocks or no derivative.
OperatorPtr differentiable_operator(const Config& config);

/// It reads a node's keys `solver`, `force_tolerance` and `action_tolerance`.
class FermionTerm : public ForceTerm, public Defined, public Parametrised {
 public:
  bool serves(const GaugeField& gauge) const final { return &gauge == &derivative().gauge(); }
  void check_boundaries(const GaugeField& /*gauge*/) const override {}  // The operator has done that.
  std::optional<Field> pseudofermion() const final { return phi_; }
  std::int64_t iterations() const final { return iterations_; }

  /// All its keys but the solver and the tolerances.
  Json definition() const override;
  /// Those of the node at its key `approximation`, if it has that, and otherwise at `operator`.
  DiracParameters dirac_parameters() const override;

 protected:
  /// The heatbath counts as part of the action.
  enum class Purpose { force, action };

  FermionTerm(const Config& config, OperatorPtr op, Parity parity = Parity::odd);

  const LinkDerivative& derivative() const { return *ability<LinkDerivative>(*op_); }
  double tolerance(Purpose purpose) const { return purpose == Purpose::force ? force_tolerance_ : action_tolerance_; }

  /// Counts the iterations of one call of a solver, and throws NotConverged if any result has failed.
  void accept(const std::vector<SolveResult>& results, Purpose purpose);

  Field new_field() const { return Field(phi_.space()); }
  Field gaussian(const RandomStream& stream) const;

  Config config_;
  OperatorPtr op_;
  OperatorPtr schur_;
  std::shared_ptr<const Solver> solver_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  Field phi_;

 private:
  double force_tolerance_;
  double action_tolerance_;
  std::int64_t iterations_ = 0;
};

double real_dot(const Field& x, const Field& y);

}  // namespace trefoil
