// The links at one flow time, as a gauge field that follows another.
#include "flow_integrator.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"

namespace trefoil {
namespace {

class Flowed final : public DerivedGaugeField {
 public:
  explicit Flowed(const Config& config) : DerivedGaugeField(config), integrator_(config) {}

  std::size_t derive_workspace() const override { return integrator_.workspace(link_space(), 0); }

 private:
  void derive(const Field& v, const Field& u) const override {
    integrator_.run(v, u, [](double /*time*/, const Field& /*links*/) {});
  }

  FlowIntegrator integrator_;
};

TREFOIL_NODE("flowed", Flowed);

}  // namespace
}  // namespace trefoil
