// The R of its degree with the least largest |1 - sqrt(x) R(x)| on an interval.
//
// On [lowest / highest, 1], the zeros and shifts alternate as (cn / sn)^2 at the multiples of K / (2 degree + 1), for
// the modulus k^2 = 1 - lowest / highest.
#include <boost/math/special_functions/ellint_1.hpp>
#include <boost/math/special_functions/jacobi_elliptic.hpp>
#include <cmath>

#include "trefoil/core/plugin.hpp"
#include "trefoil/gauge/rational_approximation.hpp"

namespace trefoil::forces {
namespace {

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

class Zolotarev final : public RationalApproximation {
 public:
  explicit Zolotarev(const Config& config)
      : RationalApproximation(config, std::bind_front(zolotarev, config.get<int>("degree"))) {}
};

TREFOIL_NODE("zolotarev", Zolotarev);

}  // namespace
}  // namespace trefoil::forces
