// The task that measures along the gradient flow.
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "flow_integrator.hpp"
#include "flow_scales.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/service/gauge_observables.hpp"

namespace trefoil {
namespace {

class Flow final : public Task {
 public:
  explicit Flow(const Config& config)
      : gauge_(config.node<GaugeField>("gauge")),
        integrator_(config),
        observables_(config.context().service<GaugeObservables>()),
        log_(config.context().log()),
        reference_(config.get<double>("reference")),
        spatial_(config.get<bool>("spatial")),
        by_slice_(config.get<bool>("time_slices")),
        slices_(gauge_->link_space().lattice->global()[time_direction]),
        first_(config.find<int>("window/0").value_or(gauge_->open() ? slices_ / 4 : 0)),
        last_(config.find<int>("window/1").value_or(slices_ - 1 - first_)) {
    const int margin = gauge_->open() ? 1 : 0;
    if (first_ < margin || first_ > last_ || last_ >= slices_ - margin)
      config.fail("window", text("expected [first, last] within {} to {}", margin, slices_ - 1 - margin));
  }

  std::size_t workspace() const override {
    const Space& links = gauge_->link_space();
    const Space densities{links.backend, links.lattice, GaugeObservables::workspace_components};
    return links.bytes() + integrator_.workspace(links, densities.bytes() + border_bytes(links, 1));
  }

  void run(Json& report) override {
    const Field& u = gauge_->links();
    measure(0, u, report);
    const auto visit = [&](double time, const Field& links) { measure(time, links, report); };
    const int rejected = integrator_.run(Field(u.space()), u, visit);
    if (integrator_.adaptive()) report["rejected_steps"] = rejected;
    for (const char* key : {"times", "plaquette", "energy", "charge"}) report["axes"][key] = {"times"};
    for (const char* key : {"spatial_plaquette", "spatial_energy"}) {
      if (spatial_) report["axes"][key] = {"times"};
    }
    for (const char* key : {"energy_slices", "charge_slices", "action_slices"}) {
      if (by_slice_) report["axes"][key] = {"times", "t"};
    }

    const auto times = report["times"].get<std::vector<double>>();
    const auto energy = report["energy"].get<std::vector<double>>();
    const FlowScales scales = flow_scales(times, energy, reference_);
    if (scales.t0) report["t0"] = *scales.t0;
    if (scales.w0) report["w0"] = *scales.w0;
    const auto shown = [](std::optional<double> scale) { return scale ? text("{:.6f}", *scale) : "not reached"; };
    log_.note(text("flow time {} after {} steps: t^2 E {:.6f}, charge {:.6f}, t0 {}, w0 {}", times.back(),
                   times.size() - 1, times.back() * times.back() * energy.back(), report["charge"].back().get<double>(),
                   shown(scales.t0), shown(scales.w0)));
  }

 private:
  void measure(double time, const Field& links, Json& report) const {
    CloverSums sums = observables_->clover_sums(links);
    if (gauge_->open()) {
      for (std::vector<double>* slices : {&sums.energy, &sums.charge, &sums.spatial_energy})
        slices->front() = slices->back() = 0;
    }
    const auto total = [](const std::vector<double>& slices) {
      return std::accumulate(slices.begin(), slices.end(), 0.0);
    };
    if (!std::isfinite(total(sums.energy))) throw std::runtime_error("the energy is not finite; the links hold NaN");
    const auto sites = static_cast<double>(volume(links.lattice().global()));
    const double window_sites = sites / slices_ * (last_ - first_ + 1);
    const auto in_window = [&](const std::vector<double>& slices) {
      return std::accumulate(slices.begin() + first_, slices.begin() + last_ + 1, 0.0) / window_sites;
    };
    report["times"].push_back(time);
    report["plaquette"].push_back(total(sums.plaquette) / sites);
    report["energy"].push_back(in_window(sums.energy));
    report["charge"].push_back(total(sums.charge));
    if (spatial_) {
      report["spatial_plaquette"].push_back(total(sums.spatial_plaquette) / sites);
      report["spatial_energy"].push_back(in_window(sums.spatial_energy));
    }
    if (!by_slice_) return;
    for (double& energy : sums.energy) energy *= links.lattice().global()[time_direction] / sites;
    report["energy_slices"].push_back(sums.energy);
    report["charge_slices"].push_back(sums.charge);
    report["action_slices"].push_back(action_densities(sums, sites / slices_));
  }

  /// Re tr (1 - P) per site, twice for each plaquette within a slice and once for each that touches it. On an open
  /// boundary the former count once.
  std::vector<double> action_densities(const CloverSums& sums, double sites) const {
    std::vector<double> densities(slices_);
    for (int t = 0; t < slices_; ++t) {
      const double spatial = 9 * (1 - sums.spatial_plaquette[t] / sites);
      const double temporal = gauge_->open() && t == slices_ - 1 ? 0 : 18 * (1 - sums.plaquette[t] / sites) - spatial;
      densities[t] += (gauge_->open() && on_boundary(*gauge_->link_space().lattice, t) ? 1 : 2) * spatial + temporal;
      densities[(t + 1) % slices_] += temporal;
    }
    return densities;
  }

  std::shared_ptr<const GaugeField> gauge_;
  FlowIntegrator integrator_;
  std::shared_ptr<const GaugeObservables> observables_;
  Log& log_;
  double reference_;
  bool spatial_;
  bool by_slice_;
  int slices_;
  int first_, last_;  ///< The window of the energy.
};

TREFOIL_NODE("flow", Flow);

}  // namespace
}  // namespace trefoil
