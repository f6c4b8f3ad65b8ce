// Eigensolvers. Like a Solver, an Eigensolver is a recipe that its user binds to an operator.
#pragma once

#include <memory>
#include <vector>

#include "trefoil/operator.hpp"

namespace trefoil {

struct Eigenpair {
  Complex value;
  Field vector;     ///< Of unit norm.
  double residual;  ///< |A v - value v| / |A|, recomputed in the operator's precision.
};

struct Spectrum {
  std::vector<Eigenpair> pairs;  ///< Those that converged, ascending.
  bool converged = false;        ///< Whether that is all that were asked for.
};

class BoundEigensolver : public Component {
 public:
  virtual Spectrum solve() = 0;

  /// The most memory that `solve` needs, its result included.
  virtual std::size_t workspace() const = 0;
};

/// A node of kind "eigensolver".
class Eigensolver : public Node {
 public:
  /// Does no field work. Throws an InputError if the method does not suit the operator.
  virtual std::unique_ptr<BoundEigensolver> bind(OperatorPtr op) const = 0;
};

}  // namespace trefoil
