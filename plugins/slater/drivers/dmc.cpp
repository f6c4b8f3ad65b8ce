// Diffusion Monte Carlo with fixed nodes, or a fixed phase if psi is complex. A sweep drifts and diffuses the walkers
// for the time tau, and multiplies each weight by exp(-tau (E_before + E_after) / 2). When the weights have spread, a
// comb draws the same number of walkers with equal weights.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "monte_carlo.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/philox.hpp"

namespace trefoil::slater {
namespace {

class WeightedWalkers {
 public:
  WeightedWalkers(Population& walkers, const MoveRule& rule, double largest_deviation, std::uint64_t seed)
      : walkers_(walkers),
        rule_(rule),
        largest_deviation_(largest_deviation),
        comb_stream_(seed, "dmc comb"),
        weights_(walkers.size(), 1.0 / walkers.size()),
        energies_(walkers.sweep(rule).energies) {}

  Sample advance() {
    const SweepResult after = walkers_.sweep(rule_);
    const double reference = energy();
    const auto deviation = [&](double e) { return std::clamp(e - reference, -largest_deviation_, largest_deviation_); };
    const double time = rule_.time_step * after.mobility;  // Rejected moves slow the diffusion down.
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      weights_[i] *= std::exp(-time * (deviation(energies_[i]) + deviation(after.energies[i])) / 2);
    }
    const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    for (double& weight : weights_) weight /= total;
    energies_ = after.energies;

    Sample sample{{energy()}, after.acceptance};
    const double effective_size = 1 / std::inner_product(weights_.begin(), weights_.end(), weights_.begin(), 0.0);
    if (effective_size < 0.9 * walkers_.size()) comb();
    return sample;
  }

  std::uint64_t combs() const { return comb_stream_.step; }

 private:
  double energy() const { return std::inner_product(weights_.begin(), weights_.end(), energies_.begin(), 0.0); }

  /// Equally spaced teeth fall on the weights, laid end to end.
  void comb() {
    const int size = walkers_.size();
    const double offset = uniform_pair(comb_stream_, 0, 0)[0];
    ++comb_stream_.step;
    std::vector<int> parents;
    std::vector<double> energies;
    int parent = 0;
    double end = weights_[0];
    for (int tooth = 0; tooth < size; ++tooth) {
      while (end < (tooth + offset) / size && parent + 1 < size) end += weights_[++parent];
      parents.push_back(parent);
      energies.push_back(energies_[parent]);
    }
    walkers_.resample(parents);
    energies_ = energies;
    weights_.assign(size, 1.0 / size);
  }

  Population& walkers_;
  MoveRule rule_;
  double largest_deviation_;
  RandomStream comb_stream_;
  std::vector<double> weights_;  ///< They add up to 1.
  std::vector<double> energies_;
};

class Dmc final : public MonteCarlo {
 public:
  explicit Dmc(const Config& config) : MonteCarlo(config), time_step_(config.get<double>("time_step")) {}

  void run(Json& report) override {
    Population walkers = population();
    walkers.scatter();
    walkers.find_time_step(true, 0.6);  // Its long steps bring the walkers close to |psi|^2.
    // An energy may diverge at a node. This bound on its effect vanishes with the time step.
    const double largest_deviation = std::sqrt(options().electrons / time_step_);
    WeightedWalkers weighted(walkers, {time_step_, true, !options().complex}, largest_deviation, seed());
    measure([&] { return weighted.advance(); }, report);
    report["time_step"] = time_step_;
    report["combs"] = weighted.combs();
    walkers.describe(report);
  }

 private:
  double time_step_;
};

TREFOIL_NODE("dmc", Dmc);

}  // namespace
}  // namespace trefoil::slater
