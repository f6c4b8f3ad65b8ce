// A^dagger as an operator of its own.
#include "trefoil/linear/wrapped_operator.hpp"

namespace trefoil {
namespace {

class AdjointOperator : public WrappedOperator, public AdjointOf {
 public:
  explicit AdjointOperator(OperatorPtr original) : WrappedOperator(std::move(original), Adjoint::yes) {}

  OperatorPtr original() const override { return inner(); }

 private:
  OperatorPtr wrap(OperatorPtr copy) const override { return adjoint_operator(copy); }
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
