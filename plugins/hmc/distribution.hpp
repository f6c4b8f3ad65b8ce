// The distribution that the terms of an action sample, however they split it:
//
//   gauge terms                 add up to one
//   determinants and ratios     a rho cancels an equal rho_denominator of the same operator
//   rational terms              count once, however their poles are split; with a correction, the interval and the
//                               degree drop out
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

}  // namespace trefoil::hmc
