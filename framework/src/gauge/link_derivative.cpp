// With p the parity of S and q the other one,
//
//   y^dagger dS x = Y^dagger dM X,   X = (x, -M_qq^-1 M_qp x),   Y = (y, -(M^dagger)_qq^-1 (M^dagger)_qp y)
#include "trefoil/gauge/link_derivative.hpp"

#include <stdexcept>

#include "trefoil/field/blas.hpp"

namespace trefoil {
namespace {

Parity parity_for_derivative(const Operator& op, Fields fields) {
  if (ability<EvenOddBlocks>(op) == nullptr || ability<LinkDerivative>(op) == nullptr) {
    throw std::invalid_argument("a force needs an operator with even-odd blocks and a derivative");
  }
  if (fields.empty() || fields.space().sites == Sites::all) {
    throw std::invalid_argument("the force of a Schur complement needs one or more fields on one parity");
  }
  return fields.space().sites == Sites::even ? Parity::even : Parity::odd;
}

void eliminate(const Operator& op, Fields whole, Parity p, Adjoint adjoint) {
  if (const auto* fused = ability<FusedElimination>(op)) return fused->eliminate(whole, p, adjoint);
  const EvenOddBlocks& blocks = *ability<EvenOddBlocks>(op);
  const auto hopped = make_fields(op.space().with(sites_of(opposite(p))), whole.size());
  blocks.off_diagonal(hopped, restrict_to(p, whole), adjoint);
  axpby(-1.0, hopped, 0.0, hopped);
  blocks.diagonal_inverse(restrict_to(opposite(p), whole), hopped, adjoint);
}

/// X or Y, times `factors`.
std::vector<Field> on_both_parities(const Operator& op, Fields x, const Coefficient& factors, Adjoint adjoint) {
  const Parity p = parity_for_derivative(op, x);
  std::vector<Field> whole = make_fields(op.space(), x.size());
  axpby(factors, x, 0.0, restrict_to(p, whole));
  eliminate(op, whole, p, adjoint);
  return whole;
}

}  // namespace

void add_schur_derivative(const Field& force, const OperatorPtr& op, Fields left, Fields right,
                          const std::vector<double>& weights, const std::optional<TraceLog>& trace_log) {
  const Space half = op->space().with(sites_of(parity_for_derivative(*op, right)));
  require_space(left, half, weights.size());
  require_space(right, half, weights.size());
  const auto y = on_both_parities(*op, left, std::vector<Complex>(weights.begin(), weights.end()), Adjoint::yes);
  const auto x = on_both_parities(*op, right, 1.0, Adjoint::no);
  ability<LinkDerivative>(*op)->add_derivative(force, y, x, trace_log);
}

/// The derivative is -x^dagger dN x: -2 Re (S x)^dagger dS x, or -2 Re x^dagger dS (S^dagger x).
void add_solution_force(const Field& force, const OperatorPtr& op, NormalForm form, Fields solutions,
                        const std::vector<double>& weights, const std::optional<TraceLog>& trace_log) {
  const Parity p = parity_for_derivative(*op, solutions);
  require_space(solutions, op->space().with(sites_of(p)), weights.size());
  const bool first = form == NormalForm::dagger_first;
  const Adjoint adjoint = first ? Adjoint::no : Adjoint::yes;
  std::vector<Complex> factors(weights.begin(), weights.end());
  for (Complex& factor : factors) factor *= -2;

  const auto x = on_both_parities(*op, solutions, 1.0, adjoint);
  const auto images = make_fields(op->space(), x.size());
  if (const auto* fused = ability<FusedElimination>(*op)) {
    fused->apply_row(restrict_to(p, images), factors, x, adjoint);
  } else {
    apply_axpby(*schur_complement(op, {p}), factors, solutions, 0.0, restrict_to(p, images), adjoint);
  }
  eliminate(*op, images, p, opposite(adjoint));
  ability<LinkDerivative>(*op)->add_derivative(force, first ? images : x, first ? x : images, trace_log);
}

std::size_t schur_derivative_workspace(const Operator& op, std::size_t pairs) {
  return 3 * pairs * op.space().bytes() + ability<LinkDerivative>(op)->derivative_workspace(pairs);
}

}  // namespace trefoil
