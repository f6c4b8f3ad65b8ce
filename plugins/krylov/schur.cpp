// An operator's Schur complement as a node of its own.
#include "schur_form.hpp"
#include "trefoil/plugin.hpp"

namespace trefoil {
namespace {

class SchurNode final : public Operator, public PrecisionCopies, public FusedUpdate, public ComplementOf {
 public:
  explicit SchurNode(const Config& config) : whole_(config.node<Operator>("operator")), form_(schur_form(config)) {
    if (const auto rho = config.get<double>("rho"); rho != 0) {
      const auto* shift = ability<HasenbuschShift>(*whole_);
      if (shift == nullptr) config.fail("rho", "the operator has no Hasenbusch shift; remove this key");
      whole_ = shift->with_rho(form_.parity, rho);
    }
    schur_ = schur_complement(whole_, form_);
    if (!schur_) config.fail("operator", "this operator has no even-odd blocks");
  }

  Space space() const override { return schur_->space(); }
  std::size_t workspace() const override { return schur_->workspace(); }
  OperatorPtr whole() const override { return whole_; }
  SchurForm form() const override { return form_; }
  void apply(Fields out, Fields in, Adjoint adjoint) const override { schur_->apply(out, in, adjoint); }
  OperatorPtr copy_in(Precision precision) const override { return in_precision(schur_, precision); }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override {
    return apply_axpby_norm2(*schur_, a, x, b, y, adjoint);
  }

  void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                 Adjoint adjoint) const override {
    apply_axpby(*schur_, a, x, b, y, adjoint);
  }

 private:
  OperatorPtr whole_;
  SchurForm form_;
  OperatorPtr schur_;
};

TREFOIL_NODE("schur", SchurNode);

}  // namespace
}  // namespace trefoil
