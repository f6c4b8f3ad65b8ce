// On [lowest / highest, 1], the zeros and shifts alternate as (cn / sn)^2 at the multiples of K / (2 degree + 1), for
// the modulus k^2 = 1 - lowest / highest.
#include "zolotarev.hpp"

#include <boost/math/special_functions/ellint_1.hpp>
#include <boost/math/special_functions/jacobi_elliptic.hpp>
#include <cmath>

namespace trefoil::forces {

double RationalFunction::operator()(double x) const {
  double value = factor;
  for (std::size_t k = 0; k < shifts.size(); ++k) value *= (x + zeros[k]) / (x + shifts[k]);
  return value;
}

RationalFunction zolotarev(int degree, double lowest, double highest) {
  const long double modulus = std::sqrt(1 - static_cast<long double>(lowest) / highest);
  const long double step = boost::math::ellint_1(modulus) / (2 * degree + 1);
  RationalFunction function;
  for (int n = 1; n <= 2 * degree; ++n) {
    const long double cs = boost::math::jacobi_cs(modulus, n * step);
    (n % 2 == 1 ? function.zeros : function.shifts).push_back(static_cast<double>(highest * cs * cs));
  }
  // The error has opposite signs at the two ends.
  function.factor = 2 / (std::sqrt(lowest) * function(lowest) + std::sqrt(highest) * function(highest));
  return function;
}

std::vector<double> residues(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> result(b.size(), 1);
  for (std::size_t k = 0; k < b.size(); ++k) {
    for (std::size_t m = 0; m < b.size(); ++m) result[k] *= (a[m] - b[k]) / (m == k ? 1 : b[m] - b[k]);
  }
  return result;
}

}  // namespace trefoil::forces
