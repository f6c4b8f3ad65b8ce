// Rational functions for the inverse square root.
#pragma once

#include <vector>

namespace trefoil::forces {

/// factor prod_k (x + zeros[k]) / (x + shifts[k])
struct RationalFunction {
  double factor = 1;
  std::vector<double> zeros;
  std::vector<double> shifts;

  double operator()(double x) const;
};

/// The R of this degree with the least largest |1 - sqrt(x) R(x)| on the interval; the ends attain it. Shifts descend.
RationalFunction zolotarev(int degree, double lowest, double highest);

/// The r_k for which prod_k (x + a_k) / (x + b_k) = 1 + sum_k r_k / (x + b_k).
std::vector<double> residues(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace trefoil::forces
