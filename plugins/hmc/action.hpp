// The terms of a task's `levels`, each with an account of what it did in a trajectory.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "trefoil/core/config.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::hmc {

class Action {
 public:
  /// Throws an InputError if the terms do not fit the field or each other.
  Action(const Config& config, std::shared_ptr<const GaugeField> gauge);

  /// Starts a trajectory, and a new account. Each term's random numbers have a purpose that begins with `purpose`.
  void refresh(std::uint64_t seed, const std::string& purpose, int trajectory);

  /// S now, less S at `refresh`.
  double change();

  /// Adds `weight` times the force of one level's terms.
  void add_force(const Field& momenta, int level, double weight);

  /// By term.
  Json account() const;
  Json spectra() const;

  /// The definitions that decide which distribution is sampled, one text per term. Keys and texts are sorted.
  std::vector<std::string> definition() const;

  /// The terms of one level by name, each with the keys that say which part of the action it takes, and how
  /// accurately.
  Json splitting(int level) const;

  /// By level, the task's keys that name or hold its terms.
  std::vector<std::vector<std::string>> keys() const;

  std::size_t workspace() const;

 private:
  struct Account {
    double start = 0;
    double change = 0;
    double seconds = 0;
    std::int64_t iterations = 0;
    int forces = 0;
    double sum_of_squares = 0;
    double largest_force = 0;
  };

  struct Term {
    std::string name;
    std::string key;
    Config config;
    std::shared_ptr<ForceTerm> node;  ///< As a function of the task's links.
    int level;
    Json definition;
    DiracParameters dirac;
    const Approximate* approximate;  ///< Null if the term is not.
    Account account = {};
  };

  void warn_of_unequal_operators() const;

  template <class Work>
  void charge(Term& term, const Work& work);

  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  std::vector<Term> terms_;
};

}  // namespace trefoil::hmc
