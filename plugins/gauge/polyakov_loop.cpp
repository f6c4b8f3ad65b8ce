#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/service/gauge_observables.hpp"

namespace trefoil {
namespace {

class PolyakovLoop final : public Task {
 public:
  explicit PolyakovLoop(const Config& config)
      : gauge_(config.node<GaugeField>("gauge")),
        observables_(config.context().service<GaugeObservables>()),
        log_(config.context().log()),
        direction_(static_cast<int>(axis_names.find(config.get<std::string>("direction")))) {
    if (gauge_->open() && direction_ == time_direction)
      config.fail("direction", "the links have open boundaries, so no loop winds round time; use x, y or z");
  }

  /// Two matrices for each line.
  std::size_t workspace() const override {
    const Coordinate& extents = gauge_->link_space().lattice->local();
    return 2 * sizeof(Complex[9]) * (volume(extents) / extents[direction_]);
  }

  void run(Json& report) override {
    const Complex loop = observables_->polyakov_loop(gauge_->links(), direction_);
    if (!std::isfinite(std::abs(loop))) throw std::runtime_error("the Polyakov loop is not finite; the links hold NaN");
    report["polyakov_loop"] = {loop.real(), loop.imag()};
    report["axes"]["polyakov_loop"] = {"complex"};
    log_.note(text("Polyakov loop along {}: {:.12f} {:+.12f} i", axis_names[direction_], loop.real(), loop.imag()));
  }

 private:
  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const GaugeObservables> observables_;
  Log& log_;
  int direction_;
};

TREFOIL_NODE("polyakov_loop", PolyakovLoop);

}  // namespace
}  // namespace trefoil
