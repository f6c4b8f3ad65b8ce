#include "chebyshev.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/field/blas.hpp"

namespace trefoil::eigen {

Chebyshev::Chebyshev(double first, double last, double far, int largest_degree) {
  // The margins lift p(last) clear of the window's own maxima, whichever of the two limits sets the degree.
  const double margin = (last - first) / 10;
  near_ = last + margin + (far - last) / (4.0 * largest_degree * largest_degree);
  far_ = far + margin;
  constexpr double largest_rise = 10;
  const double growth = std::acosh(1 + 2 * std::abs((near_ - first) / (far_ - near_)));
  const auto degree = static_cast<int>(std::min<double>(largest_degree, std::acosh(largest_rise) / growth + 1));
  degree_ = degree % 2 == 1 ? degree : degree - 1;
}

void Chebyshev::apply(const Operator& op, Fields out, Fields in) const {
  const double slope = -2 / (far_ - near_);
  const double offset = (near_ + far_) / (far_ - near_);
  const auto even = make_fields(op.space(), in.size());
  const auto work = make_fields(op.space(), in.size());
  // T_n lives in `out` for odd n, and in `even` otherwise. T_n+1 = 2 (slope A + offset) T_n - T_n-1.
  op.apply(out, in);
  axpby(offset, in, slope, out);
  copy(even, in);
  for (int n = 1; n < degree_; ++n) {
    const Fields current = n % 2 == 1 ? out : Fields(even);
    op.apply(work, current);
    axpby(2 * offset, current, 2 * slope, work);
    axpby(1.0, work, -1.0, n % 2 == 1 ? Fields(even) : out);
  }
}

double Chebyshev::inverse(double value) const {
  const double argument = std::cosh(std::acosh(std::max(value, 1.0)) / degree_);
  return (near_ + far_ - argument * (far_ - near_)) / 2;
}

}  // namespace trefoil::eigen
