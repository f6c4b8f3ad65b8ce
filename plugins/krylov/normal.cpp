// M^dagger M as a node.
#include "trefoil/config.hpp"
#include "trefoil/normal_operator.hpp"
#include "trefoil/plugin.hpp"

namespace trefoil {
namespace {

class Normal final : public NormalOperator {
 public:
  explicit Normal(const Config& config) : NormalOperator(config.node<Operator>("operator")) {}
};

TREFOIL_NODE("normal", Normal);

}  // namespace
}  // namespace trefoil
