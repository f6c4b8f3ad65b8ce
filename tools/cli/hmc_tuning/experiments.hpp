// The measurements of the HMC tuner. They move the links in memory, and write no file. Every call is collective.
#pragma once

#include <map>
#include <optional>

#include "splitting.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::cli::hmc_tuning {

/// A trajectory, with its energy taken at several points.
struct Trial {
  double delta_h;
  double variance;  ///< Of delta H, as a mean square of the differences between the points.
  double samples;   ///< How many independent values of delta H that is worth.
  double seconds;   ///< Without the points between its ends.
};

class Experiments {
 public:
  /// Lays a short path from the links, with the forces of these terms. Throws an InputError if the memory is short.
  Experiments(Graph& graph, Config task, TunableChain& chain, const Terms& terms);

  /// Measures along the path those of the terms that it has not yet seen. Each takes a heatbath and four forces.
  Survey survey(const Terms& terms);

  /// Frees the fields of all other terms.
  void keep_only(const Terms& terms);

  /// Throws an InputError unless the links are about thermalised for the surveyed terms.
  void require_equilibrium(const Terms& terms, const Survey& survey) const;

  /// Leaves out the terms without a force. It ends with a Metropolis step. No survey may follow. Throws NotConverged if
  /// a solve fails.
  Trial trial(const Terms& terms, const std::vector<int>& level_of, std::vector<TimeScale> scales);

 private:
  using TermPtr = std::shared_ptr<ForceTerm>;

  struct Probe {
    TermFigures figures;
    double curvature = 0;                 ///< P . dF/dt
    std::vector<Field> force_and_rate{};  ///< In half precision; none without a force.
  };

  static std::string identity(const Term& term) { return term.name + term.node.dump(); }

  /// A changed term takes the place of the last one that was built in this slot.
  TermPtr build(const Term& term, std::size_t slot);
  Probe probe(const Term& term);
  void require_memory(std::size_t terms) const;

  Graph& graph_;
  Config task_;
  TunableChain& chain_;
  GaugeField& gauge_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  Field momenta_;            ///< In the middle of the path.
  std::vector<Field> path_;  ///< Four links at equal times; during trials, only those that the next one starts from.
  double move_seconds_ = 0;
  std::map<std::string, Probe> probes_;
  std::uint64_t trials_ = 0;
};

}  // namespace trefoil::cli::hmc_tuning
