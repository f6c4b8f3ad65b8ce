// A term of the action, as an integrator sees it.
#pragma once

#include "trefoil/component.hpp"
#include "trefoil/field.hpp"
#include "trefoil/random.hpp"

namespace trefoil {

/// A node of kind "force_term". It reads the current links of the gauge field that it was built on.
class ForceTerm : public Node {
 public:
  /// Draws the term's auxiliary fields, such as pseudofermions, from their distribution.
  virtual void refresh(const RandomStream& stream) = 0;

  virtual double action() = 0;

  /// force_d(x) += weight * sum_a lambda_a dS/dw_a, for U_d(x) -> exp(i w_a lambda_a) U_d(x) with Gell-Mann's
  /// lambda_a. `force` has the space of the links.
  virtual void add_force(const Field& force, double weight) = 0;
};

}  // namespace trefoil
