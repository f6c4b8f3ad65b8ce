// Orthonormalises the vectors V of one task in two passes over them, where Gram-Schmidt needs many:
//
//   V^dagger V = R^dagger R,   V = V R^-1,   with an upper triangle R
//
// The result is that of Gram-Schmidt. It squares the condition of V, so it computes in double, and declines vectors
// that are nearly dependent. A block of threads takes one task.
#pragma once

#include "access.hpp"

namespace trefoil::coarse_dslash {

template <int Threads>
struct CholeskyQr {
  static constexpr int most_vectors = 32;
  static constexpr int rows_per_tile = 32;
  static constexpr int pairs_per_thread = (most_vectors * (most_vectors + 1) / 2 - 1) / Threads + 1;
  static constexpr int entries_per_thread = (most_vectors * rows_per_tile - 1) / Threads + 1;
  static_assert(rows_per_tile == most_vectors && Threads % rows_per_tile == 0);

  using Tile = sdk::Vec<float, entries_per_thread>;
  struct alignas(2 * sizeof(double)) Wide : Cx<double> {};
  using Square = Wide[most_vectors][most_vectors + 1];  // The padding spreads a column over the banks.

  Number* vectors;
  int count, length;
  int thread = static_cast<int>(threadIdx.x);

  /// Returns false, and changes nothing, if it declines.
  TREFOIL_INLINE bool run() const {
    __shared__ Square r;
    if (count > most_vectors) return false;
    gram(r);
    if (!factorise(r)) return false;
    for (int first = 0; first < length; first += Threads) {
      if (first + thread < length) divide(r, first + thread);
      __syncthreads();  // Without it, a compiler would try to keep all of R in registers.
    }
    return true;
  }

  TREFOIL_INLINE int column_of(int n) const { return (thread + n * Threads) / rows_per_tile; }

  /// This thread's share of the rows from `first` on, with zeros beyond the end.
  TREFOIL_INLINE Tile load_tile(int first) const {
    const int row = first + thread % rows_per_tile;
    Tile tile;
    TREFOIL_UNROLL
    for (int n = 0; n < entries_per_thread; ++n) {
      tile[n] = row < length && column_of(n) < count ? Number(vectors[column_of(n) * length + row]) : Cx<float>{};
    }
    return tile;
  }

  /// The upper triangle of V^dagger V. Until it is known, its memory holds some rows of V.
  TREFOIL_INLINE void gram(Square& g) const {
    int left[pairs_per_thread];
    int right[pairs_per_thread];
    Cx<double> sums[pairs_per_thread] = {};
    TREFOIL_UNROLL
    for (int n = 0; n < pairs_per_thread; ++n) {
      left[n] = thread + n * Threads;
      for (right[n] = 0; left[n] > right[n]; left[n] -= right[n]) ++right[n];
    }
    Tile tile = load_tile(0);
    for (int first = 0; first < length; first += rows_per_tile) {
      TREFOIL_UNROLL
      for (int n = 0; n < entries_per_thread; ++n) {
        if (column_of(n) < count) g[thread % rows_per_tile][column_of(n)] = {sdk::convert<double>(tile[n])};
      }
      tile = load_tile(first + rows_per_tile);
      __syncthreads();
      TREFOIL_UNROLL
      for (int n = 0; n < pairs_per_thread; ++n) {
        if (right[n] >= count) continue;
#pragma unroll 8
        for (int row = 0; row < rows_per_tile; ++row) {
          sums[n] = add_conj_product(sums[n], Wide(g[row][left[n]]), Wide(g[row][right[n]]));
        }
      }
      __syncthreads();
    }
    TREFOIL_UNROLL
    for (int n = 0; n < pairs_per_thread; ++n) {
      if (right[n] < count) g[left[n]][right[n]] = {sums[n]};
    }
    __syncthreads();
  }

  /// Turns V^dagger V into R, but with the inverse of its diagonal. Thread j has the column j.
  TREFOIL_INLINE bool factorise(Square& r) const {
    constexpr double least_new_part = 1e-7;  // of a vector's square
    const double square = thread < count ? r[thread][thread].re : 0;
    for (int k = 0; k < count; ++k) {
      Cx<double> rest{};
      if (thread >= k && thread < count) {
        rest = r[k][thread];
        for (int i = 0; i < k; ++i) rest = subtract_conj_product(rest, Wide(r[i][k]), Wide(r[i][thread]));
      }
      if (thread == k) r[k][k] = {{rest.re > least_new_part * square ? 1 / sqrt(rest.re) : 0, 0}};
      __syncthreads();
      if (r[k][k].re == 0) return false;
      if (thread > k && thread < count) r[k][thread] = {r[k][k].re * rest};
      __syncthreads();
    }
    return true;
  }

  /// One row of V R^-1.
  TREFOIL_INLINE void divide(const Square& r, int row) const {
    Cx<double> q[most_vectors];
    TREFOIL_UNROLL
    for (int j = 0; j < most_vectors; ++j) {
      if (j < count) q[j] = sdk::convert<double>(Number(vectors[j * length + row]));
    }
    TREFOIL_UNROLL
    for (int j = 0; j < most_vectors; ++j) {
      if (j >= count) continue;
      TREFOIL_UNROLL
      for (int k = 0; k < most_vectors; ++k) {  // Clang unrolls a nest only if its bounds do not wait for j.
        if (k < j) q[j] = subtract_product(q[j], q[k], Wide(r[k][j]));
      }
      q[j] = r[j][j].re * q[j];
      vectors[j * length + row] = sdk::convert<float>(q[j]);
    }
  }
};

}  // namespace trefoil::coarse_dslash
