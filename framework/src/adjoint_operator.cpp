// A^dagger as an operator of its own.
#include "trefoil/operator.hpp"

namespace trefoil {
namespace {

class AdjointOperator : public Operator,
                        public PrecisionCopies,
                        public FusedUpdate,
                        public FusedSteps,
                        public AdjointOf {
 public:
  explicit AdjointOperator(OperatorPtr original) : original_(std::move(original)) {}

  Space space() const override { return original_->space(); }
  std::size_t workspace() const override { return original_->workspace(); }
  OperatorPtr original() const override { return original_; }
  void apply(Fields out, Fields in, Adjoint adjoint) const override { original_->apply(out, in, opposite(adjoint)); }

  OperatorPtr copy_in(Precision precision) const override {
    const OperatorPtr copy = in_precision(original_, precision);
    return copy ? adjoint_operator(copy) : nullptr;
  }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override {
    return apply_axpby_norm2(*original_, a, x, b, y, opposite(adjoint));
  }

  void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                 Adjoint adjoint) const override {
    apply_axpby(*original_, a, x, b, y, opposite(adjoint));
  }

  void fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const override {
    take_steps(*original_, x, b, weights, opposite(adjoint));
  }

 private:
  OperatorPtr original_;
};

class AdjointWithBlocks final : public AdjointOperator, public EvenOddBlocks {
 public:
  using AdjointOperator::AdjointOperator;

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    blocks().diagonal(out, in, opposite(adjoint));
  }

  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    blocks().diagonal_inverse(out, in, opposite(adjoint));
  }

  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    blocks().off_diagonal(out, in, opposite(adjoint));
  }

 private:
  const EvenOddBlocks& blocks() const { return *ability<EvenOddBlocks>(*original()); }
};

}  // namespace

OperatorPtr adjoint_operator(const OperatorPtr& op) {
  if (op->positive()) return op;
  if (const auto* adjoint = ability<AdjointOf>(*op)) return adjoint->original();
  if (ability<EvenOddBlocks>(*op) != nullptr) return std::make_shared<AdjointWithBlocks>(op);
  return std::make_shared<AdjointOperator>(op);
}

}  // namespace trefoil
