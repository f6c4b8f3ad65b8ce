// What the tasks vmc and dmc share.
#pragma once

#include <functional>

#include "population.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/task.hpp"

namespace trefoil::slater {

/// Energies after a sweep, one for each of some chains that are independent of each other.
struct Sample {
  std::vector<double> energies;
  double acceptance;
};

class MonteCarlo : public Task {
 public:
  explicit MonteCarlo(const Config& config);

  std::size_t workspace() const override;

 protected:
  /// Takes no memory until it is scattered.
  Population population() const;
  const EngineOptions& options() const { return options_; }
  std::uint64_t seed() const { return seed_; }

  /// Calls `advance` until the energy has equilibrated, then for the measured sweeps, and reports their mean.
  void measure(const std::function<Sample()>& advance, Json& report) const;

 private:
  int equilibrate(const std::function<Sample()>& advance) const;

  Context& context_;
  std::string type_;
  std::shared_ptr<const Wavefunction> wavefunction_;
  EngineOptions options_;
  std::uint64_t seed_;
  int sweeps_;
  std::optional<int> equilibration_;
  int max_equilibration_;
};

}  // namespace trefoil::slater
