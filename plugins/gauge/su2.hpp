// The SU(2) subgroups of SU(3).
#pragma once

#include "trefoil/sdk/su3.hpp"

namespace trefoil {

/// The SU(2) matrix [a b; -b^* a^*].
template <class R>
struct Su2 {
  sdk::Cx<R> a, b;
};

/// For a multiple of an SU(2) matrix.
template <class R>
TREFOIL_INLINE Su2<R> normalised(const Su2<R>& g) {
  const R scale = sdk::reciprocal(sdk::square_root(norm2(sdk::Vec<R, 2>{{g.a, g.b}}).re));
  return {scale * g.a, scale * g.b};
}

/// m = g m, where g acts on the rows i and j.
template <class R>
TREFOIL_INLINE void rotate_rows(sdk::ColourMatrix<R>& m, const Su2<R>& g, int i, int j) {
  TREFOIL_UNROLL
  for (int column = 0; column < 3; ++column) {
    const auto upper = m[3 * i + column];
    m[3 * i + column] = add_product(g.a * upper, g.b, m[3 * j + column]);
    m[3 * j + column] = subtract_conj_product(conj_product(g.a, m[3 * j + column]), g.b, upper);
  }
}

}  // namespace trefoil
