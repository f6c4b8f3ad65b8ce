// An operator's Schur complement as a node of its own.
#include "schur_form.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/wrapped_operator.hpp"

namespace trefoil::krylov {
namespace {

OperatorPtr whole_with_rho(const Config& config) {
  OperatorPtr whole = config.node<Operator>("operator");
  if (const auto rho = config.get<double>("rho"); rho != 0) {
    const auto* shift = ability<HasenbuschShift>(*whole);
    if (shift == nullptr) config.fail("rho", "the operator has no Hasenbusch shift; remove this key");
    whole = shift->with_rho(schur_form(config).parity, rho);
  }
  if (ability<EvenOddBlocks>(*whole) == nullptr) config.fail("operator", "this operator has no even-odd blocks");
  return whole;
}

class SchurNode final : public WrappedOperator, public ComplementOf, public Parametrised {
 public:
  explicit SchurNode(const Config& config) : SchurNode(config, whole_with_rho(config), schur_form(config)) {}

  OperatorPtr whole() const override { return whole_; }
  SchurForm form() const override { return form_; }
  DiracParameters dirac_parameters() const override { return underlying_parameters(config_, "operator"); }

 private:
  SchurNode(Config config, OperatorPtr whole, SchurForm form)
      : WrappedOperator(schur_complement(whole, form)),
        config_(std::move(config)),
        whole_(std::move(whole)),
        form_(form) {}

  OperatorPtr wrap(OperatorPtr copy) const override { return copy; }

  Config config_;
  OperatorPtr whole_;
  SchurForm form_;
};

TREFOIL_NODE("schur", SchurNode);

}  // namespace
}  // namespace trefoil::krylov
