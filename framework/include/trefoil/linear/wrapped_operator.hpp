// The base of an operator that stands for another: the same one under a name, its adjoint, or that plus a constant.
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil {

/// A + shift or A^dagger + shift, for an inner operator A. It passes on A's precisions and all of A's fused abilities,
/// so a wrapper is as fast as what it wraps. Only a shift costs passes of its own over the fields.
class WrappedOperator : public Operator,
                        public PrecisionCopies,
                        public FusedUpdate,
                        public FusedSeparateUpdate,
                        public FusedSteps,
                        public FusedNormalSteps {
 public:
  explicit WrappedOperator(OperatorPtr inner, Adjoint adjoint = Adjoint::no, double shift = 0)
      : inner_(std::move(inner)), adjoint_(adjoint), shift_(shift) {}

  Space space() const override { return inner_->space(); }
  bool positive() const override { return inner_->positive() && shift_ >= 0; }
  std::size_t workspace() const override { return inner_->workspace(); }
  void apply(Fields out, Fields in, Adjoint adjoint) const override;
  OperatorPtr copy_in(Precision precision) const override;

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override;
  void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                 Adjoint adjoint) const override;
  Scalars fused_separate_update(const SeparateUpdate& update) const override;
  void fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const override;
  void fused_normal_steps(Fields x, std::span<const Complex> weights) const override;

 protected:
  const OperatorPtr& inner() const { return inner_; }

  /// The same wrapper round A's copy in another precision. A class that adds abilities overrides it to keep them.
  virtual OperatorPtr wrap(OperatorPtr copy) const {
    return std::make_shared<WrappedOperator>(std::move(copy), adjoint_, shift_);
  }

  /// What to ask of A when the wrapper is asked for `adjoint`.
  Adjoint passed_on(Adjoint adjoint) const { return adjoint_ == Adjoint::yes ? opposite(adjoint) : adjoint; }

 private:
  OperatorPtr inner_;
  Adjoint adjoint_;
  double shift_;
};

/// A + shift
inline OperatorPtr shifted_operator(OperatorPtr op, double shift) {
  return std::make_shared<WrappedOperator>(std::move(op), Adjoint::no, shift);
}

}  // namespace trefoil
