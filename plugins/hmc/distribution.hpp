// The distribution that the terms of an action sample, however they split it:
//
//   gauge terms                 add up to one
//   determinants and ratios     a rho cancels an equal rho_denominator of the same operator
//   rational terms              count once, however their poles are split; with a correction, the interval and the
//                               degree drop out
//
// Terms combine only if they act on the same links. This reads the definitions that the terms state and that
// checkpoints store, and never a job. A definition of any other type is a factor of its own.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "trefoil/core/json.hpp"

namespace trefoil::hmc {

class Distribution {
 public:
  /// Takes Action::definition. Throws an InputError for any other text.
  explicit Distribution(const std::vector<std::string>& terms);

  /// One line, such as "gauge_action(beta: 5.6, c1: 0)". Equal distributions have equal lines.
  std::string description() const;

  /// Phrases that name the keys in which this differs from an earlier distribution; none if the two are equal.
  std::vector<std::string> changes_since(const Distribution& earlier) const;

 private:
  void multiply(const Json& factor, int power);

  /// The factors of which this has more than `other`.
  std::vector<Json> beyond(const Distribution& other) const;

  std::string uncancelled_shifts() const;

  std::map<std::string, int> powers_;  ///< Of each factor of the weight, by its JSON. None is 0.
};

/// The entries of a term's definition that say which part of the action it takes, such as its shifts or its poles.
Json share_of(const Json& definition);

}  // namespace trefoil::hmc
