// Multigrid works on the Schur complement wherever a level has one.
#pragma once

#include "trefoil/field/blas.hpp"
#include "trefoil/linear/operator.hpp"

namespace trefoil::multigrid {

inline OperatorPtr schur_or_whole(const OperatorPtr& whole, Parity parity = Parity::odd) {
  const OperatorPtr schur = schur_complement(whole, {parity, false});
  return schur ? schur : whole;
}

/// The operator in that precision, or as it is if it has no such copy.
inline OperatorPtr preferably_in(const OperatorPtr& op, Precision precision) {
  const OperatorPtr copy = in_precision(op, precision);
  return copy ? copy : op;
}

/// x_e = M_ee^-1 (b_e - M_eo x_o), in fields on all sites. Without b_e, that is zero.
inline void complete_even_sites(const Operator& whole, Fields x, std::optional<Fields> b_even = std::nullopt) {
  const EvenOddBlocks& blocks = *ability<EvenOddBlocks>(whole);
  const auto hopped = make_fields(whole.space().with(Sites::even), x.size());
  blocks.off_diagonal(hopped, restrict_to(Parity::odd, x), Adjoint::no);
  b_even ? axpby(1.0, *b_even, -1.0, hopped) : axpby(-1.0, hopped, 0.0, hopped);
  blocks.diagonal_inverse(restrict_to(Parity::even, x), hopped, Adjoint::no);
}

}  // namespace trefoil::multigrid
