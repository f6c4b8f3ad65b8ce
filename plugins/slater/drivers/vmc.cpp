// Variational Monte Carlo: the mean of H psi / psi over |psi|^2.
#include <nlohmann/json.hpp>

#include "monte_carlo.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::slater {
namespace {

class Vmc final : public MonteCarlo {
 public:
  explicit Vmc(const Config& config)
      : MonteCarlo(config), drift_(config.get<bool>("drift")), time_step_(config.find<double>("time_step")) {}

  void run(Json& report) override {
    Population walkers = population();
    walkers.scatter();
    const MoveRule rule{time_step_ ? *time_step_ : walkers.find_time_step(drift_, drift_ ? 0.6 : 0.4), drift_};
    measure(
        [&] {
          const SweepResult result = walkers.sweep(rule);
          return Sample{chains_of(result.energies), result.acceptance};
        },
        report);
    report["time_step"] = rule.time_step;
    walkers.describe(report);
  }

 private:
  /// Walkers are independent, and so are groups of them. The means of a few groups are enough to keep.
  static std::vector<double> chains_of(const std::vector<double>& energies) {
    const std::size_t groups = std::min<std::size_t>(energies.size(), 64);
    std::vector<double> means(groups);
    for (std::size_t group = 0; group < groups; ++group) {
      const std::size_t first = energies.size() * group / groups;
      const std::size_t end = energies.size() * (group + 1) / groups;
      for (std::size_t i = first; i < end; ++i) means[group] += energies[i] / static_cast<double>(end - first);
    }
    return means;
  }

  bool drift_;
  std::optional<double> time_step_;
};

TREFOIL_NODE("vmc", Vmc);

}  // namespace
}  // namespace trefoil::slater
