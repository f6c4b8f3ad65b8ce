#include "trefoil/linear/wrapped_operator.hpp"

#include "trefoil/field/blas.hpp"
#include "unfused.hpp"

namespace trefoil {
namespace {

Coefficient scaled(Coefficient coefficient, double scale) {
  for (Complex& factor : coefficient.factors) factor *= scale;
  return coefficient;
}

}  // namespace

void WrappedOperator::apply(Fields out, Fields in, Adjoint adjoint) const {
  inner_->apply(out, in, passed_on(adjoint));
  if (shift_ != 0) axpby(shift_, in, 1.0, out);
}

OperatorPtr WrappedOperator::copy_in(Precision precision) const {
  OperatorPtr copy = in_precision(inner_, precision);
  return copy ? wrap(std::move(copy)) : nullptr;
}

Scalars WrappedOperator::fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                      Adjoint adjoint) const {
  if (shift_ == 0) return apply_axpby_norm2(*inner_, a, x, b, y, passed_on(adjoint));
  apply_axpby(*inner_, a, x, b, y, passed_on(adjoint));
  return axpby_norm2(scaled(a, shift_), x, 1.0, y);
}

void WrappedOperator::fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                                Adjoint adjoint) const {
  apply_axpby(*inner_, a, x, b, y, passed_on(adjoint));
  if (shift_ != 0) axpby(scaled(a, shift_), x, 1.0, y);
}

Scalars WrappedOperator::fused_separate_update(const SeparateUpdate& update) const {
  if (shift_ != 0) return unfused::separate_update(*this, update);
  SeparateUpdate inner_update = update;
  inner_update.adjoint = passed_on(update.adjoint);
  return apply_separate_update(*inner_, inner_update);
}

void WrappedOperator::fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const {
  if (shift_ != 0) return unfused::steps(*this, x, b, weights, adjoint);
  take_steps(*inner_, x, b, weights, passed_on(adjoint));
}

void WrappedOperator::fused_normal_steps(Fields x, std::span<const Complex> weights) const {
  if (shift_ != 0 || adjoint_ == Adjoint::yes) return unfused::normal_steps(*this, x, weights);
  take_normal_steps(*inner_, x, weights);
}

}  // namespace trefoil
