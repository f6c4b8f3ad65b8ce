// Quenched gauge fields: each sweep is one heatbath pass over all links, and then some passes of overrelaxation.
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

class Heatbath final : public Task {
 public:
  explicit Heatbath(const Config& config)
      : gauge_(modifiable_gauge(config, "gauge")),
        kernels_(config.context().service<GaugeKernels>()),
        log_(config.context().log()),
        beta_(config.get<double>("beta")),
        sweeps_(config.get<int>("sweeps")),
        overrelaxation_(config.get<int>("overrelaxation")),
        seed_(config.get<std::uint64_t>("seed")) {}

  std::size_t workspace() const override { return border_bytes(gauge_->links().space(), 1); }

  void run(Json& report) override {
    if (!std::isfinite(kernels_->plaquette(gauge_->links()))) throw std::runtime_error("the links hold NaN");
    std::vector<double> history;
    while (static_cast<int>(history.size()) < sweeps_) {
      sweep();
      history.push_back(kernels_->plaquette(gauge_->links()));
      if (log_.wants_progress()) {
        log_.progress(text("heatbath: sweep {} of {}, plaquette {:.6f}", history.size(), sweeps_, history.back()));
      }
    }
    report["plaquette"] = history.back();
    report["plaquettes"] = history;
    log_.note(text("plaquette {:.6f} after sweep {}", history.back(), sweeps_));
  }

 private:
  void sweep() const {
    const Field& links = gauge_->modify();
    // The version counts sweeps across tasks, so a second task on this field draws new numbers.
    const RandomStream stream(seed_, "heatbath", gauge_->version());
    for (int pass = 0; pass <= overrelaxation_; ++pass) {
      for (int direction = 0; direction < dimensions; ++direction) {
        for (const Parity parity : {Parity::even, Parity::odd}) {
          kernels_->update(links, {direction, parity, pass > 0, beta_, stream});
        }
      }
    }
    kernels_->project_to_su3(links);
  }

  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<const GaugeKernels> kernels_;
  Log& log_;
  double beta_;
  int sweeps_;
  int overrelaxation_;
  std::uint64_t seed_;
};

TREFOIL_NODE("heatbath", Heatbath);

}  // namespace
}  // namespace trefoil
