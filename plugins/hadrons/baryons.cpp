// The two-point functions of baryon.hpp.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "baryon.hpp"
#include "correlator.hpp"
#include "spin.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/task.hpp"

namespace trefoil::hadrons {
namespace {

/// The key `particles`, or else all that the named quarks make.
std::vector<std::string> particles_of(const Config& config) {
  if (config.has("particles")) return config.json().at("particles");
  std::vector<std::string> names{"proton", "neutron", "delta", "omega"};
  std::erase_if(names, [&](const std::string& name) {
    return !std::ranges::all_of(flavours_of(name), [&](const std::string& key) { return config.has(key); });
  });
  if (names.empty()) config.fail("up", "no baryon has its quarks; name `up` and `down`, or `strange`");
  return names;
}

class Baryons final : public Task {
 public:
  explicit Baryons(const Config& config)
      : names_(particles_of(config)),
        quarks_(baryon_quarks(config, names_)),
        momenta_(config, quarks_.space().lattice),
        kernels_(config.context().service<ContractionKernels>()) {
    for (const std::string& name : names_) baryons_.emplace_back(quarks_, name);
  }

  std::size_t workspace() const override { return std::max(quarks_.workspace(), own_workspace()); }
  std::size_t expected_workspace() const override { return std::max(quarks_.expected_workspace(), own_workspace()); }

  std::size_t result_count() const override { return names_.size() * momenta_.size(); }

  void run(Json& report) override {
    const Coordinate origin = quarks_.report_origin(report);
    quarks_.prepare();
    const auto diquark = make_fields(quarks_.space(), 12);
    for (std::size_t n = 0; n < baryons_.size(); ++n) {
      const Baryon& baryon = baryons_[n];
      baryon.open_last_line(diquark, *kernels_);
      const std::vector<SpinBlock> blocks = kernels_->bilinears(
          diquark, quarks_[baryon.last_flavour()].at_sink->current(), momenta_.projection(origin, baryon.theta()));
      Correlator correlator(momenta_.size());
      Momenta::add_traces(correlator, 1, unit_matrix(spins), blocks);
      momenta_.count_from(origin, baryon.theta(), correlator);
      momenta_.report(report, names_[n], correlator);
    }
  }

 private:
  std::size_t own_workspace() const {
    std::size_t most = kernels_->bilinears_workspace(quarks_.space(), momenta_.projection());
    for (const Baryon& baryon : baryons_) most = std::max(most, baryon.workspace());
    return 12 * quarks_.space().bytes() + most;
  }

  std::vector<std::string> names_;
  Quarks quarks_;
  Momenta momenta_;
  std::shared_ptr<const ContractionKernels> kernels_;
  std::vector<Baryon> baryons_;
};

TREFOIL_NODE("baryons", Baryons);

}  // namespace
}  // namespace trefoil::hadrons
