// Colour matrices: row i and column j are at 3 i + j.
#pragma once

#include "trefoil/core/types.hpp"
#include "trefoil/sdk/algebra.hpp"

namespace trefoil::sdk {

template <class R>
using ColourMatrix = Vec<R, 9>;

template <class R>
TREFOIL_INLINE ColourMatrix<R> dagger(const ColourMatrix<R>& u) {
  ColourMatrix<R> result;
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) result[n] = conj(u[3 * (n % 3) + n / 3]);
  return result;
}

template <class R>
TREFOIL_INLINE Cx<R> trace(const ColourMatrix<R>& u) {
  return u[0] + u[4] + u[8];
}

/// The matrix product.
template <class R>
TREFOIL_INLINE ColourMatrix<R> multiply(const ColourMatrix<R>& a, const ColourMatrix<R>& b) {
  ColourMatrix<R> result;
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) {
    const int row = n - n % 3;
    const int column = n % 3;
    result[n] = add_product(add_product(a[row] * b[column], a[row + 1], b[column + 3]), a[row + 2], b[column + 6]);
  }
  return result;
}

/// U, or U^dagger, applied to each of the colour vectors that make up x.
template <Adjoint Dagger = Adjoint::no, class R, int N>
TREFOIL_INLINE Vec<R, N> rotate(const ColourMatrix<R>& u, const Vec<R, N>& x) {
  Vec<R, N> result;
  TREFOIL_UNROLL
  for (int row = 0; row < 3; ++row) {
    TREFOIL_UNROLL
    for (int first = 0; first < N; first += 3) {
      Cx<R> sum = Dagger == Adjoint::no ? u[3 * row] * x[first] : conj_product(u[row], x[first]);
      TREFOIL_UNROLL
      for (int k = 1; k < 3; ++k) {
        sum = Dagger == Adjoint::no ? add_product(sum, u[3 * row + k], x[first + k])
                                    : add_conj_product(sum, u[3 * k + row], x[first + k]);
      }
      result[first + row] = sum;
    }
  }
  return result;
}

/// An SU(3) matrix from its first two rows: the third is the conjugate of their cross product.
template <class R>
TREFOIL_INLINE ColourMatrix<R> complete(const Vec<R, 6>& rows) {
  Vec<R, 3> third;
  TREFOIL_UNROLL
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    const Cx<R> a = rows[j];
    const Cx<R> b = rows[3 + k];
    const Cx<R> c = rows[k];
    const Cx<R> d = rows[3 + j];
    third[i] = {a.re * b.re - a.im * b.im - c.re * d.re + c.im * d.im,
                c.re * d.im + c.im * d.re - a.re * b.im - a.im * b.re};
  }
  return concatenate(rows, third);
}

/// So that code can be written for links that are stored either way.
template <class R>
TREFOIL_INLINE ColourMatrix<R> complete(const ColourMatrix<R>& u) {
  return u;
}

}  // namespace trefoil::sdk
