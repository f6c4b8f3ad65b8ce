// The best rational approximations of powers.
#pragma once

#include "trefoil/gauge/rational_approximation.hpp"

namespace trefoil::forces {

struct PowerApproximation {
  RationalFunction function;
  double error;  ///< The largest |1 - function(x) / x^exponent| on the interval.
};

/// That of the lowest degree whose error is at most the one given, for 0 < |exponent| < 1. Empty if there is none
/// of a degree up to 60.
std::optional<PowerApproximation> remez(double exponent, const std::array<double, 2>& interval, double error);

/// 1 / f
RationalFunction reciprocal(const RationalFunction& f);

}  // namespace trefoil::forces
