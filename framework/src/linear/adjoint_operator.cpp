// A^dagger as an operator of its own.
#include "trefoil/gauge/link_derivative.hpp"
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

class AdjointWithBlocks : public AdjointOperator, public EvenOddBlocks {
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

/// Re l^dagger M^dagger r = Re r^dagger M l
class AdjointWithDerivative final : public AdjointWithBlocks, public LinkDerivative {
 public:
  using AdjointWithBlocks::AdjointWithBlocks;

  const GaugeField& gauge() const override { return derivative().gauge(); }
  double log_determinant(Parity parity) const override { return derivative().log_determinant(parity); }
  std::size_t derivative_workspace(std::size_t pairs) const override {
    return derivative().derivative_workspace(pairs);
  }

  void add_derivative(const Field& force, Fields y, Fields x, const std::optional<TraceLog>& trace_log) const override {
    derivative().add_derivative(force, x, y, trace_log);
  }

 private:
  const LinkDerivative& derivative() const { return *ability<LinkDerivative>(*original()); }
};

}  // namespace

OperatorPtr adjoint_operator(const OperatorPtr& op) {
  if (op->positive()) return op;
  if (const auto* adjoint = ability<AdjointOf>(*op)) return adjoint->original();
  if (ability<EvenOddBlocks>(*op) == nullptr) return std::make_shared<AdjointOperator>(op);
  if (ability<LinkDerivative>(*op) == nullptr) return std::make_shared<AdjointWithBlocks>(op);
  return std::make_shared<AdjointWithDerivative>(op);
}

}  // namespace trefoil
