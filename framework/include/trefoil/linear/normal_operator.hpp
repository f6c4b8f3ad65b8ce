// A^dagger A, for any operator A.
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil {

class NormalOperator : public Operator, public PrecisionCopies, public Factored {
 public:
  explicit NormalOperator(OperatorPtr factor) : factor_(std::move(factor)) {}

  Space space() const override { return factor_->space(); }
  bool positive() const override { return true; }
  std::size_t workspace() const override { return space().bytes() + factor_->workspace(); }
  OperatorPtr factor() const override { return factor_; }

  OperatorPtr copy_in(Precision precision) const override {
    OperatorPtr copy = in_precision(factor_, precision);
    return copy ? std::make_shared<NormalOperator>(std::move(copy)) : nullptr;
  }

  void apply(Fields out, Fields in, Adjoint /*adjoint*/) const override {
    const auto between = make_fields(space(), in.size());
    factor_->apply(between, in, Adjoint::no);
    factor_->apply(out, between, Adjoint::yes);
  }

 private:
  OperatorPtr factor_;
};

inline OperatorPtr normal_operator(OperatorPtr op) { return std::make_shared<NormalOperator>(std::move(op)); }

}  // namespace trefoil
