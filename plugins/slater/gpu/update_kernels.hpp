// The steps of a move, in the notation of inverses.hpp. Unless stated, a block is one walker.
//
// The host does not know who accepted, so every move takes a slot in every walker; a rejected one fills it with zeros.
#pragma once

#include "../engine/inverses.hpp"
#include "block.hpp"

namespace trefoil::slater::gpu {

template <class T>
struct State {
  int n;
  int pending;
  Precision precision;
  int* moved;  ///< The electron of each slot.
  Stack<T> x;  ///< Its rows are the columns of the inverse.
  Stack<T> u, y, t;
  Stack<T> column;
  Stack<T> overlaps, weights;  ///< N x delay in a flush, and one row of scratch in a move.
  Stack<Wide<T>> matrices, proposed;
  Determinant* determinants;
  int* refused;
};

/// column = x_e - Y^T T (U x_e - d_e)
template <class T>
__global__ void __launch_bounds__(most_threads) select_column(const State<T> s, const int electron) {
  const unsigned walker = blockIdx.x;
  const T* const stale = s.x[walker][electron];
  T* const overlaps = s.overlaps[walker][0];
  T* const weights = s.weights[walker][0];
  each_row_sum(
      s.pending, s.n, [&](int i, int j) { return s.u[walker][i][j] * stale[j]; },
      [&](int i, Wide<T> sum) { overlaps[i] = as<T>(sum - as<Wide<T>>(s.moved[i] == electron ? 1.0 : 0.0)); });
  __syncthreads();
  each_row_sum(
      s.pending, s.pending, [&](int i, int j) { return s.t[walker][i][j] * overlaps[j]; },
      [&](int i, Wide<T> sum) { weights[i] = as<T>(sum); });
  __syncthreads();
  each(in_block(), s.n, [&](int j) {
    const T change = partial_sum(alone(), s.pending, [&](int i) { return weights[i] * s.y[walker][i][j]; });
    s.column[walker][0][j] = stale[j] - change;
  });
}

/// row . column, without a conjugate.
template <class T>
TREFOIL_INLINE Wide<T> times_column(const State<T>& s, const Wide<T>* row) {
  return block_sum(s.n, [&](int j) { return row[j] * as<Wide<T>>(s.column[blockIdx.x][0][j]); });
}

/// R = det A' / det A = u . column, for the proposed row u; zero if it is lost in rounding.
template <class T>
TREFOIL_INLINE Wide<T> proposed_ratio(const State<T>& s) {
  const Wide<T>* const u = s.proposed[blockIdx.x][0];
  const Wide<T> ratio = times_column(s, u);
  const double terms = block_sum(s.n, [&](int j) { return size_of(u[j]) * size_of(s.column[blockIdx.x][0][j]); });
  return is_lost(size_of(ratio), terms, s.precision) ? Wide<T>{} : ratio;
}

/// results[i] = rows[i] . column / R
///
/// With `ratios`, R is the ratio of the proposed row, and goes there. Otherwise R = 1.
template <class T>
__global__ void __launch_bounds__(most_threads)
    contract_column(const State<T> s, const Stack<const Wide<T>> rows, Cx<double>* results, Cx<double>* ratios) {
  const unsigned walker = blockIdx.x;
  const bool writes = in_block().first == 0;
  const Wide<T> ratio = ratios != nullptr ? proposed_ratio(s) : as<Wide<T>>(1.0);
  if (writes && ratios != nullptr) ratios[walker] = parts(ratio);
  for (int i = 0; i < rows.rows; ++i) {
    const Wide<T> product = times_column(s, rows[walker][i]);
    if (writes) results[walker * rows.rows + i] = size_of(ratio) == 0 ? Cx<double>{} : parts(product * inverse(ratio));
  }
}

/// Fills the next slot k, for the proposed row u of an accepted move:
///
///   U_k = u,   Y_k = column / R,   T_kj = delta_kj - sum_(i<k) (u . Y_i) T_ij,   det *= R
template <class T>
__global__ void __launch_bounds__(most_threads)
    append_move(const State<T> s, const int electron, const std::uint8_t* accepted) {
  const unsigned walker = blockIdx.x;
  const int slot = s.pending;
  const Wide<T> ratio = proposed_ratio(s);
  const bool moves = accepted[walker] != 0 && is_usable(size_of(ratio));
  if (in_block().first == 0) {
    if (walker == 0) s.moved[slot] = electron;
    if (moves) s.determinants[walker].multiply(parts(ratio).re, parts(ratio).im);
    if (!moves && accepted[walker] != 0) s.refused[walker] = 1 + electron;
  }

  T* const u = s.u[walker][slot];
  const Rows<T> y = s.y[walker];
  const Rows<T> t = s.t[walker];
  const T scale = as<T>(inverse(ratio));
  each(in_block(), s.n, [&](int j) {
    const Wide<T> value = s.proposed[walker][0][j];
    if (moves) s.matrices[walker][electron][j] = value;
    u[j] = moves ? as<T>(value) : T{};
    y[slot][j] = moves ? scale * s.column[walker][0][j] : T{};
  });
  __syncthreads();

  const int earlier = moves ? slot : 0;
  T* const overlaps = s.overlaps[walker][0];
  each_row_sum(
      earlier, s.n, [&](int i, int j) { return u[j] * y[i][j]; },
      [&](int i, Wide<T> sum) { overlaps[i] = as<T>(sum); });
  __syncthreads();
  each(in_block(), s.t.columns, [&](int j) {
    const T sum = partial_sum(alone(), j < slot ? earlier : 0, [&](int i) { return overlaps[i] * t[i][j]; });
    t[slot][j] = as<T>(j == slot ? 1.0 : 0.0) - sum;
  });
}

/// Turns X U^T into X U^T - d.
template <class T>
__global__ void __launch_bounds__(most_threads) subtract_moved(const State<T> s) {
  each(in_block(), s.pending, [&](int i) {
    T& overlap = s.overlaps[blockIdx.x][s.moved[i]][i];
    overlap = overlap - as<T>(1.0);
  });
}

/// x_m -= y (u . x_m - delta_mp), the flush of a single move of electron p. A block is one column of one walker, which
/// stays in its cache between the two steps.
template <class T>
__global__ void __launch_bounds__(most_threads) update_rank_one(const State<T> s) {
  const unsigned walker = blockIdx.x / s.n;
  const int electron = blockIdx.x % s.n;
  T* const x = s.x[walker][electron];
  const T* const u = s.u[walker][0];
  const T* const y = s.y[walker][0];
  const Wide<T> own = as<Wide<T>>(s.moved[0] == electron ? 1.0 : 0.0);
  const T overlap = as<T>(block_sum(s.n, [&](int j) { return u[j] * x[j]; }) - own);
  each(in_block(), s.n, [&](int j) { x[j] = x[j] - overlap * y[j]; });
}

/// drift = |D^-1 A A^-1 D v - v| / sqrt(N), where v is `probe` and D holds the sizes of A's rows.
/// `scratch` has two rows.
template <class T>
__global__ void __launch_bounds__(most_threads)
    measure_drift(const State<T> s, const Stack<Wide<T>> scratch, double* drifts) {
  using W = Wide<T>;
  const unsigned walker = blockIdx.x;
  const Rows<W> a = s.matrices[walker];
  W* const scaled = scratch[walker][0];
  W* const image = scratch[walker][1];
  each_row_sum(
      s.n, s.n, [&](int e, int j) { return size_of(a[e][j]); },
      [&](int e, double size) { scaled[e] = as<W>(size * probe(e)); });
  __syncthreads();
  each(in_block(), s.n, [&](int j) {
    image[j] = partial_sum(alone(), s.n, [&](int e) { return scaled[e] * as<W>(s.x[walker][e][j]); });
  });
  __syncthreads();
  double squares = 0;
  each_row_sum(
      s.n, s.n, [&](int e, int j) { return a[e][j] * image[j]; },
      [&](int e, W sum) {
        const Cx<double> error = parts((1 / parts(scaled[e]).re) * sum - as<W>(1.0));
        squares += error.re * error.re + error.im * error.im;
      });
  squares = block_total(squares);
  if (in_block().first == 0) drifts[walker] = sqrt(squares / s.n);
}

}  // namespace trefoil::slater::gpu
