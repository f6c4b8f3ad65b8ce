#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {
namespace {

class Plaquette final : public Task {
 public:
  explicit Plaquette(const Config& config)
      : gauge_(config.node<GaugeField>("gauge")),
        kernels_(config.context().service<GaugeKernels>()),
        log_(config.context().log()) {}

  std::size_t workspace() const override { return border_bytes(gauge_->links().space(), 1); }

  void run(Json& report) override {
    const double plaquette = kernels_->plaquette(gauge_->links());
    if (!std::isfinite(plaquette)) throw std::runtime_error("the plaquette is not finite; the links hold NaN");
    report["plaquette"] = plaquette;
    log_.note(text("plaquette {:.15f}", plaquette));
  }

 private:
  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const GaugeKernels> kernels_;
  Log& log_;
};

TREFOIL_NODE("plaquette", Plaquette);

}  // namespace
}  // namespace trefoil
