// The clover term C.
//
// On each chirality, C = sum_l sigma_l K_l with Hermitian colour matrices K_l = -i kappa csw (B_l +- E_l), where
// B = (F_yz, F_zx, F_xy) and E_l = F_lt. So a block is
//
//   [ K_3          K_1 - i K_2 ]
//   [ K_1 + i K_2  -K_3        ]
//
// and takes 27 reals. Its inverse would take 72, and is not stored: solving the 6 x 6 system at each use costs less
// than reading them, and keeps the stored data independent of the twist.
//
// A GPU calls the functions of this file. A CPU takes their steps in the order of clover_cpu.hpp.
#pragma once

#include "packed.hpp"
#include "trefoil/sdk/spinor.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::twisted_clover {

using sdk::Cx;
using sdk::HalfSpinor;

/// K_1 - i K_2 (9 numbers), the upper triangle of K_3 (3), its real diagonal (1.5), and a real number that is added
/// to the diagonal of the whole block beside an open boundary (0.5).
inline constexpr int block_size = 14;

template <class R>
using Block = sdk::Vec<R, block_size>;

/// The blocks of one parity, a group for each chirality.
template <class Format>
using Blocks = sdk::View<CloverFormat<Format>, block_size>;

/// An entry of a block is a stored number, or its conjugate, or the negative of either.
template <class R>
struct Entry {
  Cx<R> stored;
  bool conjugated, negated;

  TREFOIL_INLINE Cx<R> value() const { return times_i(conjugated ? conj(stored) : stored, negated ? 2 : 0); }

  /// sum + value() x, with the signs folded into the products.
  TREFOIL_INLINE Cx<R> add_times(const Cx<R>& sum, const Cx<R>& x) const {
    if (!conjugated) return negated ? subtract_product(sum, stored, x) : add_product(sum, stored, x);
    return negated ? subtract_conj_product(sum, stored, x) : add_conj_product(sum, stored, x);
  }
};

/// An entry of the block plus `shift` times the unit matrix.
template <class R>
TREFOIL_INLINE Entry<R> entry(const Block<R>& block, const Cx<R>& shift, int row, int column) {
  const int i = row % 3;
  const int j = column % 3;
  if (row / 3 != column / 3) return {block[row < 3 ? 3 * i + j : 3 * j + i], row >= 3, false};
  if (i != j) return {block[8 + i + j], i > j, row >= 3};
  const R diagonal = i == 0 ? block[12].re : i == 1 ? block[12].im : block[13].re;
  const R common = shift.re + block[13].im;
  return {{row < 3 ? common + diagonal : common - diagonal, shift.im}, false, false};
}

/// sum += (shift + block) x
template <class R>
TREFOIL_INLINE void add_block_product(Cx<R>* sum, const Block<R>& block, const Cx<R>& shift, const HalfSpinor<R> x) {
  TREFOIL_UNROLL
  for (int row = 0; row < 6; ++row) {
    Cx<R> total = sum[row];
    TREFOIL_UNROLL
    for (int column = 0; column < 6; ++column) total = entry(block, shift, row, column).add_times(total, x[column]);
    sum[row] = total;
  }
}

/// Row i of the factors L U = shift + block, given U's earlier rows. U has a unit diagonal, so that place holds the
/// inverse of L's. There is no pivoting, which is stable while 1 + C is positive definite.
template <class R>
TREFOIL_INLINE sdk::Vec<R, 6> factor_row(const Block<R>& block, const Cx<R>& shift, const sdk::Vec<R, 36>& earlier,
                                         int i) {
  sdk::Vec<R, 6> row;
  TREFOIL_UNROLL
  for (int j = 0; j < 6; ++j) row[j] = entry(block, shift, i, j).value();
  TREFOIL_UNROLL
  for (int k = 0; k < 6; ++k) {  // Clang unrolls a nest only if its bounds do not wait for i.
    TREFOIL_UNROLL
    for (int j = k + 1; j < 6; ++j) {
      if (k < i) row[j] = subtract_product(row[j], row[k], earlier[6 * k + j]);
    }
  }
  row[i] = inverse(row[i]);
  TREFOIL_UNROLL
  for (int j = i + 1; j < 6; ++j) row[j] = row[i] * row[j];
  return row;
}

/// Step i of y = L^-1 y.
template <class R>
TREFOIL_INLINE void substitute_forward(const sdk::Vec<R, 6>& row, int i, Cx<R>* y) {
  Cx<R> total = y[i];
  TREFOIL_UNROLL
  for (int k = 0; k < i; ++k) total = subtract_product(total, row[k], y[k]);
  y[i] = row[i] * total;
}

/// y = U^-1 y
template <class R>
TREFOIL_INLINE void substitute_back(const sdk::Vec<R, 36>& factors, Cx<R>* y) {
  TREFOIL_UNROLL
  for (int i = 4; i >= 0; --i) {
    Cx<R> total = y[i];
    TREFOIL_UNROLL
    for (int j = 5; j > i; --j) total = subtract_product(total, factors[6 * i + j], y[j]);
    y[i] = total;
  }
}

/// y = (shift + block)^-1 y. A row of L is used as soon as it is known, and not kept.
template <class R>
TREFOIL_INLINE void solve_block(const Block<R>& block, const Cx<R>& shift, Cx<R>* y) {
  sdk::Vec<R, 36> upper;
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) {
    const sdk::Vec<R, 6> row = factor_row(block, shift, upper, i);
    substitute_forward(row, i, y);
    TREFOIL_UNROLL
    for (int j = i + 1; j < 6; ++j) upper[6 * i + j] = row[j];
  }
  substitute_back(upper, y);
}

/// The same for a real shift, where shift + block = U^dagger D U takes half the work.
template <class R>
TREFOIL_INLINE void solve_hermitian_block(const Block<R>& block, R shift, Cx<R>* y) {
  sdk::Vec<R, 36> upper;
  TREFOIL_UNROLL
  for (int n = 0; n < 36; ++n) upper[n] = entry(block, {shift, R{}}, n / 6, n % 6).value();
  TREFOIL_UNROLL
  for (int k = 0; k < 6; ++k) {
    const R pivot = sdk::reciprocal(upper[7 * k].re);
    y[k] = pivot * y[k];
    TREFOIL_UNROLL
    for (int j = 5; j > 0; --j) {
      if (j <= k) continue;
      const Cx<R> scaled = pivot * upper[6 * k + j];
      y[j] = subtract_conj_product(y[j], upper[6 * k + j], y[k]);
      TREFOIL_UNROLL
      for (int i = 1; i < 6; ++i) {
        if (i > k && i <= j) upper[6 * i + j] = subtract_conj_product(upper[6 * i + j], upper[6 * k + i], scaled);
      }
      upper[6 * k + j] = scaled;
    }
  }
  substitute_back(upper, y);
}

/// An item is a chirality.
template <class Format>
struct RoundClover {
  static constexpr int lanes = sdk::lanes_for<sdk::Double>;

  sdk::View<sdk::Double, block_size> exact;
  Blocks<Format> rounded;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int chirality) const {
    rounded.store(site, sdk::convert<typename Format::Real>(exact.load(site, chirality)), chirality);
  }
};

}  // namespace trefoil::twisted_clover
