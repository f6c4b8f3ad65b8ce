// Gauss-Jordan inversion of M = A^T in place, with row pivoting and in panels of columns. A block is one matrix.
//
// Eliminating a panel leaves the N x width factor P. With R as the panel's pivot rows, and those rows and the panel
// cleared from M, all other columns then follow by one matrix product, M += P R.
#pragma once

#include "../engine/inverses.hpp"
#include "block.hpp"

namespace trefoil::slater::gpu {

inline constexpr int panel_width = 32;

/// Members are counted by their place in `walkers`, but for `matrices`.
template <class W>
struct Inversion {
  int n;
  const int* walkers;
  Stack<const W> matrices;
  Stack<W> m;
  Stack<W> panel;       ///< P^T
  Stack<W> pivot_rows;  ///< R
  Stack<int> origins;   ///< Where each row of M began.
  Determinant* determinants;
};

/// M = A^T, origins[e] = e, and det = 1.
template <class W>
__global__ void __launch_bounds__(most_threads) start_inversion(const Inversion<W> v) {
  const Rows<const W> a = v.matrices[v.walkers[blockIdx.x]];
  each(in_block(), v.n, [&](int e) {
    v.origins[blockIdx.x][0][e] = e;
    for (int j = 0; j < v.n; ++j) v.m[blockIdx.x][j][e] = a[e][j];
  });
  if (in_block().first == 0) v.determinants[blockIdx.x] = {};
}

/// The index, from `first` on, of the largest number; in all threads.
template <class W>
TREFOIL_INLINE int find_pivot(const W* column, int first, int n) {
  __shared__ int best[most_threads];
  const Share share = in_block();
  const auto better = [&](int i, int j) { return size_of(column[j]) > size_of(column[i]) ? j : i; };
  int mine = first;
  each(share, n - first, [&](int i) { mine = better(mine, first + i); });
  best[share.first] = mine;
  __syncthreads();
  for (int distance = most_threads / 2; distance > 0; distance /= 2) {
    if (share.first < distance && share.first + distance < share.step) {
      best[share.first] = better(best[share.first], best[share.first + distance]);
    }
    __syncthreads();
  }
  return best[0];
}

template <class T>
TREFOIL_INLINE void exchange(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

/// Gauss-Jordan steps on the columns from `first` on, in a copy P of the panel. For each column k, after its pivot row
/// has been swapped into row k:
///
///   det *= P_kk, negated by a swap;   row k /= P_kk;   row i -= P_ik row k, for i != k
///
/// Column k, which would become a unit vector, gets the multipliers instead. The kernel then sets R and clears M.
template <class W>
__global__ void __launch_bounds__(most_threads)
    eliminate_panel(const Inversion<W> v, const int first, const int width) {
  __shared__ W pivot_row[panel_width];
  const Rows<W> m = v.m[blockIdx.x];
  const Rows<W> p = v.panel[blockIdx.x];
  each(in_block(), v.n, [&](int row) {
    for (int c = 0; c < width; ++c) p[c][row] = m[row][first + c];
  });
  __syncthreads();

  for (int step = 0; step < width; ++step) {
    const int row = first + step;
    const int found = find_pivot(p[step], row, v.n);
    const W pivot = p[step][found];
    __syncthreads();
    each(in_block(), v.n, [&](int j) { exchange(m[row][j], m[found][j]); });
    each(in_block(), width, [&](int c) {
      exchange(p[c][row], p[c][found]);
      pivot_row[c] = c == step ? inverse(pivot) : inverse(pivot) * p[c][row];
    });
    if (in_block().first == 0) {
      exchange(v.origins[blockIdx.x][0][row], v.origins[blockIdx.x][0][found]);
      const Cx<double> factor = parts(found == row ? pivot : -pivot);
      v.determinants[blockIdx.x].multiply(factor.re, factor.im);
    }
    __syncthreads();
    each(in_block(), v.n, [&](int i) {
      const W factor = p[step][i];
      p[step][i] = W{};
      for (int c = 0; c < width; ++c) p[c][i] = i == row ? pivot_row[c] : p[c][i] - factor * pivot_row[c];
    });
    __syncthreads();
  }

  each(in_block(), v.n, [&](int j) {
    const bool in_panel = j >= first && j < first + width;
    for (int c = 0; c < width; ++c) {
      v.pivot_rows[blockIdx.x][c][j] = in_panel ? as<W>(j == first + c ? 1.0 : 0.0) : m[first + c][j];
      m[first + c][j] = W{};
    }
  });
  __syncthreads();
  each(among_groups(), v.n, [&](int row) { each(in_group(), width, [&](int c) { m[row][first + c] = W{}; }); });
}

/// x_e[origins[j]] = M_ej, which undoes the pivoting. A singular walker keeps its old inverse and determinant.
template <class T>
__global__ void __launch_bounds__(most_threads)
    finish_inversion(const Inversion<Wide<T>> v, const Stack<T> x, Determinant* determinants, int* singular) {
  const int walker = v.walkers[blockIdx.x];
  const Rows<Wide<T>> m = v.m[blockIdx.x];
  const int* const origins = v.origins[blockIdx.x][0];
  double failures = 0;
  each_row_sum(
      v.n, v.n, [&](int e, int j) { return size_of(v.matrices[walker][e][origins[j]]) * size_of(m[e][j]); },
      [&](int /*electron*/, double terms) { failures += is_singular(terms, v.n) ? 1 : 0; });
  const bool failed = block_total(failures) > 0;
  if (in_block().first == 0) singular[blockIdx.x] = failed ? 1 : 0;
  if (failed) return;
  if (in_block().first == 0) determinants[walker] = v.determinants[blockIdx.x];
  each(among_groups(), v.n,
       [&](int e) { each(in_group(), v.n, [&](int j) { x[walker][e][origins[j]] = as<T>(m[e][j]); }); });
}

}  // namespace trefoil::slater::gpu
