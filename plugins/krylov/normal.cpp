// M^dagger M or M M^dagger as a node.
#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::krylov {
namespace {

OperatorPtr normal_factor(const Config& config) {
  const OperatorPtr op = config.node<Operator>("operator");
  return config.get<bool>("adjoint") ? adjoint_operator(op) : op;
}

class Normal final : public NormalOperator, public Parametrised {
 public:
  explicit Normal(const Config& config) : NormalOperator(normal_factor(config)), config_(config) {}

  DiracParameters dirac_parameters() const override { return underlying_parameters(config_, "operator"); }

 private:
  Config config_;
};

TREFOIL_NODE("normal", Normal);

}  // namespace
}  // namespace trefoil::krylov
