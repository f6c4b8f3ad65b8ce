// An operator's Schur complement as a node of its own.
#include "schur_form.hpp"
#include "trefoil/plugin.hpp"

namespace trefoil {
namespace {

class SchurNode final : public Operator, public PrecisionCopies, public FusedUpdate {
 public:
  explicit SchurNode(const Config& config)
      : schur_(schur_complement(config.node<Operator>("operator"), schur_form(config))) {
    if (!schur_) config.fail("operator", "this operator has no even-odd blocks");
  }

  Space space() const override { return schur_->space(); }
  std::size_t workspace() const override { return schur_->workspace(); }
  void apply(Fields out, Fields in, Adjoint adjoint) const override { schur_->apply(out, in, adjoint); }
  OperatorPtr copy_in(Precision precision) const override { return in_precision(schur_, precision); }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override {
    return apply_axpby_norm2(*schur_, a, x, b, y, adjoint);
  }

 private:
  OperatorPtr schur_;
};

TREFOIL_NODE("schur", SchurNode);

}  // namespace
}  // namespace trefoil
