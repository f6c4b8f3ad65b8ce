// The two-point functions tr [A S1 B S2^dagger] of meson.hpp. The device projects one 4 x 4 block for each pair of
// source spins, and all channels are sums of their entries.
#include <nlohmann/json.hpp>

#include "correlator.hpp"
#include "meson.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"

namespace trefoil::hadrons {
namespace {

class Mesons final : public Task {
 public:
  explicit Mesons(const Config& config)
      : quarks_(config,
                {{forward_key, smearing_at(config, "sink_smearing")}, {backward_key, backward_smearing(config)}}),
        momenta_(config, quarks_.space().lattice),
        kernels_(config.context().service<ContractionKernels>()) {
    const SpinMatrix& rotation = quarks_[forward_key].rotation;
    if (config.json().at("gammas") == "all") {
      const std::vector<NamedGamma> all = gammas_at(config, "gammas");
      for (const NamedGamma& at_sink : all) {
        for (const NamedGamma& at_source : all) {
          channels_.emplace_back(quarks_, rotation, at_sink, at_source, config.path("gammas"));
        }
      }
    }
    for (int n = 0; config.has(text("gammas/{}", n)); ++n) {
      const std::vector<NamedGamma> pair = gammas_at(config, text("gammas/{}", n));
      channels_.emplace_back(quarks_, rotation, pair[0], pair[1], config.path(text("gammas/{}", n)));
    }
    require_momenta_of_noise(config, quarks_, momenta_.projection({}, meson_theta(quarks_)).momenta);
  }

  std::size_t workspace() const override { return std::max(quarks_.workspace(), own_workspace()); }
  std::size_t expected_workspace() const override { return std::max(quarks_.expected_workspace(), own_workspace()); }

  std::size_t result_count() const override { return channels_.size() * momenta_.size(); }

  void run(Json& report) override {
    const Coordinate origin = quarks_.report_origin(report);
    const Theta theta = meson_theta(quarks_);
    const Projection projection = momenta_.projection(origin, theta);
    const Fields forward = quarks_[forward_key].at_sink->current();
    const Fields backward = quarks_[backward_key].at_sink->current();

    Json room = momenta_.room(channels_.size());  // A GPU is still smearing.
    std::vector<Correlator> correlators(channels_.size(), Correlator(momenta_.size()));

    std::map<std::pair<int, int>, std::vector<SpinBlock>> by_source_spins;
    for (std::size_t n = 0; n < channels_.size(); ++n) {
      const MesonChannel& channel = channels_[n];
      Correlator& sum = correlators[n];
      for (int spin = 0; spin < std::ssize(channel.b); ++spin) {
        const auto [other, factor] = channel.b[spin];
        std::vector<SpinBlock>& blocks = by_source_spins[{spin, other}];
        if (blocks.empty()) blocks = kernels_->bilinears(of_spin(backward, other), of_spin(forward, spin), projection);
        Momenta::add_traces(sum, meson_weight(quarks_) * factor, channel.a, blocks);
      }
      momenta_.count_from(origin, theta, sum);
    }
    momenta_.report(report, "correlators", axis_of("gammas", channels_), correlators, std::move(room));
  }

 private:
  std::size_t own_workspace() const { return kernels_->bilinears_workspace(quarks_.space(), momenta_.projection()); }

  std::vector<Field> of_spin(Fields columns, int spin) const {
    const SourceStructure& source = quarks_.structure();
    std::vector<Field> chosen;
    for (int k = 0; k < std::ssize(columns); ++k) {
      if (k / source.colours % source.spins == spin) chosen.push_back(columns[k]);
    }
    return chosen;
  }

  Quarks quarks_;
  Momenta momenta_;
  std::shared_ptr<const ContractionKernels> kernels_;
  std::vector<MesonChannel> channels_;
};

TREFOIL_NODE("mesons", Mesons);

}  // namespace
}  // namespace trefoil::hadrons
