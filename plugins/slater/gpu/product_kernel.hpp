// The matrix product that needs no library.
#pragma once

#include "block.hpp"
#include "products.hpp"

namespace trefoil::slater::gpu {

/// A block of `tile_threads` squared computes one tile of c, and a thread `tile_share` squared of its numbers.
inline constexpr int tile_threads = 16;
inline constexpr int tile_share = 4;
inline constexpr int tile = tile_threads * tile_share;
inline constexpr int tile_depth = 16;

constexpr unsigned tiles_of(int size) { return (size + tile - 1) / tile; }

/// to[l][i] = the element (first + i, first_inner + l) of a matrix of count x inner, and zero outside it.
template <class T>
TREFOIL_INLINE void load_tile(T (&to)[tile_depth][tile + 1], Rows<const T> from, bool inner_is_fastest, int first,
                              int count, int first_inner, int inner) {
  TREFOIL_UNROLL
  for (int round = 0; round < tile * tile_depth / (tile_threads * tile_threads); ++round) {
    const int n = (round * tile_threads + threadIdx.y) * tile_threads + threadIdx.x;
    const int i = inner_is_fastest ? n / tile_depth : n % tile;
    const int l = inner_is_fastest ? n % tile_depth : n / tile;
    T value{};
    if (first + i < count && first_inner + l < inner) {
      value = inner_is_fastest ? from[first + i][first_inner + l] : from[first_inner + l][first + i];
    }
    to[l][i] = value;
  }
}

template <class T>
TREFOIL_INLINE Rows<T> member_of(const Operand& operand, unsigned member) {
  return {static_cast<T*>(operand.data) + member * operand.batch_stride, operand.row_stride};
}

/// c = alpha a b + beta c, for each member of the batch.
template <class T>
__global__ void __launch_bounds__(tile_threads* tile_threads) multiply_tiles(const Product p) {
  __shared__ T a[tile_depth][tile + 1];
  __shared__ T b[tile_depth][tile + 1];
  const int first_column = blockIdx.x % tiles_of(p.columns) * tile;
  const int first_row = blockIdx.x / tiles_of(p.columns) % tiles_of(p.rows) * tile;
  const unsigned member = blockIdx.x / tiles_of(p.columns) / tiles_of(p.rows);

  T sums[tile_share * tile_share] = {};
  const auto row_of = [](int n) -> int { return n / tile_share * tile_threads + threadIdx.y; };
  const auto column_of = [](int n) -> int { return n % tile_share * tile_threads + threadIdx.x; };
  for (int first_inner = 0; first_inner < p.inner; first_inner += tile_depth) {
    load_tile(a, member_of<const T>(p.a, member), !p.a.transposed, first_row, p.rows, first_inner, p.inner);
    load_tile(b, member_of<const T>(p.b, member), p.b.transposed, first_column, p.columns, first_inner, p.inner);
    __syncthreads();
#pragma unroll 4
    for (int l = 0; l < tile_depth; ++l) {
      TREFOIL_UNROLL
      for (int n = 0; n < tile_share * tile_share; ++n) sums[n] = sums[n] + a[l][row_of(n)] * b[l][column_of(n)];
    }
    __syncthreads();
  }

  const Rows<T> c = member_of<T>(p.c, member);
  TREFOIL_UNROLL
  for (int n = 0; n < tile_share * tile_share; ++n) {
    const int row = first_row + row_of(n);
    const int column = first_column + column_of(n);
    if (row >= p.rows || column >= p.columns) continue;
    c[row][column] = as<T>(p.alpha) * sums[n] + (p.beta == 0 ? T{} : as<T>(p.beta) * c[row][column]);
  }
}

}  // namespace trefoil::slater::gpu
