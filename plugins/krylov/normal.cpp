// M^dagger M as a node.
#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::krylov {
namespace {

class Normal final : public NormalOperator {
 public:
  explicit Normal(const Config& config) : NormalOperator(config.node<Operator>("operator")) {}
};

TREFOIL_NODE("normal", Normal);

}  // namespace
}  // namespace trefoil::krylov
