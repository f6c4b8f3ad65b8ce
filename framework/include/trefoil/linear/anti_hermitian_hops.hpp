// Operators of the staggered kind.
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil {

/// An ability of an operator M = 2 m + D on all sites, where D is anti-Hermitian and joins only sites of opposite
/// parity. Its asymmetric Schur complement is (4 m^2 - D^2) / 2 m, which is positive, and masses differ only by a
/// shift.
class AntiHermitianHops {
 public:
  /// m, which is positive.
  virtual double mass() const = 0;

  /// The same D with another mass. It has all the abilities of M, and shares its links.
  virtual OperatorPtr with_mass(double mass) const = 0;

 protected:
  ~AntiHermitianHops() = default;
};

}  // namespace trefoil
