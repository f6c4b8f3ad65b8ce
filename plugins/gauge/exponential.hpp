// Elements i Q of the algebra su(3), and their exponentials.
#pragma once

#include <cmath>
#include <numbers>

#include "two_rows.hpp"

namespace trefoil {

/// The eight reals of a traceless Hermitian Q: Q_01, Q_02, Q_12, and Q_00 + i Q_11.
using Generator = sdk::Vec<LinkReal, 4>;

/// The Q with i Q = TA(A).
TREFOIL_INLINE Generator generator_of(const LinkMatrix& a) {
  const auto entry = [&](int i, int j) { return constant(0.5) * times_i(conj(a[3 * j + i]) - a[3 * i + j]); };
  const LinkReal mean = trace(a).im * (1.0 / 3);
  return {{entry(0, 1), entry(0, 2), entry(1, 2), {a[0].im - mean, a[4].im - mean}}};
}

/// tr P Q
TREFOIL_INLINE LinkReal trace_of_product(const Generator& p, const Generator& q) {
  return 2 * dot(p, q).re + p[3].re * q[3].im + p[3].im * q[3].re;
}

TREFOIL_INLINE LinkMatrix matrix_of(const Generator& q) {
  const LinkReal none{};
  return {{{q[3].re, none},
           q[0],
           q[1],
           conj(q[0]),
           {q[3].im, none},
           q[2],
           conj(q[1]),
           conj(q[2]),
           {-q[3].re - q[3].im, none}}};
}

/// The series for small generators reach the rounding of double if no eigenvalue is larger than this.
inline constexpr double largest_eigenvalue = 1.1;

/// How often a generator has to be halved to be small.
struct Halvings {
  /// For one that comes from loops whose weights have this sum of magnitudes. Each loop adds at most sqrt(3) to the
  /// norm of Q, and an eigenvalue is at most sqrt(2 / 3) of that norm.
  explicit Halvings(double weights) {
    for (; scale * std::abs(weights) * std::numbers::sqrt2 > largest_eigenvalue; scale /= 2) ++count;
  }

  int count = 0;
  double scale = 1;  ///< 2^-count
};

/// exp(i Q) for a small Q. Since Q^3 = t Q + det Q, with t = tr Q^2 / 2, Horner's rule needs only the three
/// coefficients of 1, Q and Q^2.
[[maybe_unused]] TREFOIL_STAGE static LinkMatrix exp_i(const Generator& generator) {
  constexpr int order = 18;
  constexpr double factorial = 6402373705728000;
  const LinkMatrix q = matrix_of(generator);
  const LinkMatrix product = multiply(q, q);
  const LinkReal t = 0.5 * trace(product).re;
  // The traceless part of Q^2, which is Hermitian too.
  const Generator square = {
      {product[1], product[2], product[5], {product[0].re - t * (2.0 / 3), product[4].re - t * (2.0 / 3)}}};
  const LinkReal determinant = trace_of_product(generator, square) * (1.0 / 3);
  LinkComplex c[3] = {{constant(1 / factorial), LinkReal{}}, {}, {}};
  double denominator = factorial;
  TREFOIL_UNROLL
  for (int n = order; n > 0; --n) {
    denominator /= n;
    const LinkComplex of_one = {1 / denominator - determinant * c[2].im, determinant * c[2].re};
    const LinkComplex of_q = times_i(c[0] + t * c[2]);
    c[2] = times_i(c[1]);
    c[1] = of_q;
    c[0] = of_one;
  }
  LinkMatrix result = add_product(c[1] * q, c[2], matrix_of(square));
  TREFOIL_UNROLL
  for (int n = 0; n < 9; n += 4) result[n] = result[n] + (c[0] + t * (2.0 / 3) * c[2]);
  return result;
}

/// exp(i Q) U, for a Q that is small after so many halvings.
TREFOIL_INLINE LinkMatrix rotated(const LinkMatrix& u, const Generator& q, Halvings halvings) {
  auto rows = sdk::slice<6>(exp_i(constant(halvings.scale) * q), 0);
  TREFOIL_KEEP_LOOP
  for (int n = 0; n < halvings.count; ++n) rows = sdk::slice<6>(times(complete(rows), complete(rows)), 0);
  return from_rounded_rows(times(complete(rows), u));
}

}  // namespace trefoil
