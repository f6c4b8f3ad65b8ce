// The second operator of a term that is a ratio.
#pragma once

#include "trefoil/gauge/fermion_term.hpp"

namespace trefoil::forces {

/// The node at the key `operator_denominator`. Throws an InputError if it does not go with that at `operator`.
OperatorPtr denominator_of(const Config& config);

/// For a term without a denominator. The determinant of a domain-wall operator alone is that of Ls heavy quarks too.
void require_no_walls(const Config& config);

/// An ability of a term whose weight is |det M / det M_2|^power, for the operators at those two keys.
class RatioOfDeterminants {
 public:
  virtual const Config& keys() const = 0;
  virtual double power() const = 0;

 protected:
  ~RatioOfDeterminants() = default;

  /// Returns whether the operators are domain walls. It then warns if the action divides by the determinant of one that
  /// is no regulator.
  bool check_walls_among(const std::vector<const ForceTerm*>& action) const;
};

}  // namespace trefoil::forces
