// Derivatives of an operator with respect to the links. Forces are as in force_term.hpp, and all fields are in double.
#pragma once

#include <optional>

#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil {

/// weight log |det M_pp| on the sites of one parity.
struct TraceLog {
  Parity parity;
  double weight;
};

/// An ability of an operator with even-odd blocks.
class LinkDerivative {
 public:
  virtual const GaugeField& gauge() const = 0;

  /// Adds the force of sum_i Re left[i]^dagger M right[i] + trace_log. The batches are on all sites, and may be empty.
  virtual void add_derivative(const Field& force, Fields left, Fields right,
                              const std::optional<TraceLog>& trace_log) const = 0;

  /// log |det M_pp|. It may be 0 if the block does not depend on the links.
  virtual double log_determinant(Parity parity) const = 0;

  virtual std::size_t derivative_workspace(std::size_t pairs) const = 0;

 protected:
  ~LinkDerivative() = default;
};

/// The two halves of a Schur complement on the parity p, in one pass each. They only save time, and only in a force.
/// The fields `whole` are on all sites, and with Adjoint::yes the blocks are those of M^dagger.
class FusedElimination {
 public:
  /// whole_q = -M_qq^-1 M_qp whole_p, where q is the other parity.
  virtual void eliminate(Fields whole, Parity p, Adjoint adjoint) const = 0;

  /// out = a (M_pp whole_p + M_pq whole_q), where `out` has the parity p.
  virtual void apply_row(Fields out, const Coefficient& a, Fields whole, Adjoint adjoint) const = 0;

 protected:
  ~FusedElimination() = default;
};

class HermitianForm {
 public:
  /// A Gamma with Gamma^2 = 1 that makes Gamma M Hermitian, if there is one for the operator's parameters.
  virtual std::optional<SpinMatrix> hermitian_factor() const = 0;

 protected:
  ~HermitianForm() = default;
};

// Below, S is the asymmetric Schur complement of `op` on the parity of the fields, which may be either. They throw
// std::invalid_argument if `op` lacks EvenOddBlocks or LinkDerivative.

/// Adds the force of sum_i weights[i] Re left[i]^dagger S right[i] + trace_log.
void add_schur_derivative(const Field& force, const OperatorPtr& op, Fields left, Fields right,
                          const std::vector<double>& weights, const std::optional<TraceLog>& trace_log = std::nullopt);

enum class NormalForm { dagger_first, dagger_last };

/// For a host that solves for itself. Adds the force of sum_i weights[i] phi_i^dagger (N + shift_i)^-1 phi_i +
/// trace_log, given solutions[i] = (N + shift_i)^-1 phi_i, where N is S^dagger S or S S^dagger.
void add_solution_force(const Field& force, const OperatorPtr& op, NormalForm form, Fields solutions,
                        const std::vector<double>& weights, const std::optional<TraceLog>& trace_log = std::nullopt);

/// The temporary memory of either.
std::size_t schur_derivative_workspace(const Operator& op, std::size_t pairs);

}  // namespace trefoil
