#include "monte_carlo.hpp"

#include <numeric>

#include "statistics.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/slater/job_keys.hpp"

namespace trefoil::slater {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

MonteCarlo::MonteCarlo(const Config& config)
    : context_(config.context()),
      type_(config.get<std::string>("type")),
      wavefunction_(config.node<Wavefunction>("wavefunction")),
      options_(settle_delay(config, wavefunction_->options())),
      seed_(config.get<std::uint64_t>("seed")),
      sweeps_(config.get<int>("sweeps")),
      equilibration_(config.find<int>("equilibration")),
      max_equilibration_(config.get<int>("max_equilibration")) {
  options_.walkers = config.get<int>("walkers");
  if (const int ranks = context_.communicator().size(); options_.walkers < ranks) {
    config.fail("walkers", text("{} ranks need a walker each; use more walkers or fewer ranks", ranks));
  }
  context_.service<MoveKernels>();
}

std::size_t MonteCarlo::workspace() const {
  const MemoryPool& pool = context_.backend()->pool();
  const std::size_t before = pool.declared();
  const Population untouched = population();
  return pool.declared() - before;
}

Population MonteCarlo::population() const { return {context_, wavefunction_->orbitals(), options_, {seed_, type_}}; }

int MonteCarlo::equilibrate(const std::function<Sample()>& advance) const {
  std::vector<double> history;
  int next_test = 32;
  for (int sweep = 1; sweep <= equilibration_.value_or(max_equilibration_); ++sweep) {
    history.push_back(mean_of(advance().energies));
    if (context_.log().wants_progress()) {
      context_.log().progress(text("{}: equilibrating, sweep {}, energy {:.6g}", type_, sweep, history.back()));
    }
    if (equilibration_ || (sweep < next_test && sweep < max_equilibration_)) continue;
    if (has_equilibrated(history)) return sweep;
    next_test += next_test / 2;
  }
  if (equilibration_) return *equilibration_;
  throw NotConverged(text("the energy has not settled after {} sweeps; raise max_equilibration, or change time_step",
                          max_equilibration_));
}

void MonteCarlo::measure(const std::function<Sample()>& advance, Json& report) const {
  const int discarded = equilibrate(advance);

  std::vector<double> series;  // One chain after the other.
  double acceptance = 0;
  for (int sweep = 0; sweep < sweeps_; ++sweep) {
    const Sample sample = advance();
    series.resize(sample.energies.size() * sweeps_);
    for (std::size_t i = 0; i < sample.energies.size(); ++i) series[i * sweeps_ + sweep] = sample.energies[i];
    acceptance += sample.acceptance / sweeps_;
    if (context_.log().wants_progress()) context_.log().progress(text("{}: sweep {} of {}", type_, sweep + 1, sweeps_));
  }

  const Estimate energy = blocked_mean(series, series.size() / sweeps_);
  report["energy"] = energy.mean;
  report["error"] = energy.error;
  report["error_reliable"] = energy.reliable;
  report["block"] = energy.block;
  report["equilibration"] = discarded;
  report["acceptance"] = acceptance;
  context_.log().note(text("energy {:.8g} +- {:.2g} from {} sweeps, after {} of equilibration; acceptance {:.3f}",
                           energy.mean, energy.error, sweeps_, discarded, acceptance));
  if (acceptance == 0) throw NotConverged("no move was accepted; use a smaller time_step");
  if (!energy.reliable) {
    context_.log().warn(
        text("{}: the run is too short for its correlations, and its error may be too small; raise sweeps", type_));
  }
}

}  // namespace trefoil::slater
