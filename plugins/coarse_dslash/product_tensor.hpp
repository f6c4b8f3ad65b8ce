// The part of product.cpp that runs on NVIDIA's tensor cores: a batch of sources, with matrices in half. Its portable
// twin is product_gpu.hpp.
//
// Each real number is split into two of bfloat16, which together keep 16 bits, and three of their four products are
// added up in single. The instruction multiplies 16 x 16 reals by 16 x 8. Here that is 16 rows of 8 complex columns,
// times 8 sources: as (re, -im) for the real part of the result, and as (im, re) for the imaginary one. Operands go
// from memory straight to the threads that the instruction wants them in.
#pragma once

#include "product.hpp"

namespace trefoil::coarse_dslash {
namespace {

#if defined(__CUDACC__) && !defined(__HIPCC__)

constexpr int warp = 32;
constexpr int tile_rows = 16;
constexpr int tile_columns = 8;
constexpr int tile_sources = 8;

/// A complex number as two pairs of bfloat16, the real part in the low bits of each.
struct Split {
  unsigned high, low;
};

#if __CUDA_ARCH__ >= 800
TREFOIL_INLINE unsigned rounded_pair(Cx<float> z) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(z.im), "f"(z.re));
  return pair;
}

TREFOIL_INLINE void add_tile_product(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

TREFOIL_INLINE Split split(Cx<float> z) {
  const unsigned high = rounded_pair(z);
  return {high, rounded_pair(z - Cx<float>{__uint_as_float(high << 16), __uint_as_float(high & 0xffff0000U)})};
}

/// One warp's share. Of each tile, thread 4 g + t loads the rows 2 g and 2 g + 1 and the source g, in the columns 2 t
/// and 2 t + 1. It gets the sums of its rows for the sources 2 t and 2 t + 1.
template <int RowTiles, int SourceTiles, int Warps>
struct TileProduct {
  int matrix, first_row, first_source, slice, slices;
  int g = static_cast<int>(threadIdx.x) / 4;
  int t = static_cast<int>(threadIdx.x) % 4;
  float sums[RowTiles][SourceTiles][2][4] = {};

  struct Operands {
    int2 words[RowTiles][2];
    float4 inputs[SourceTiles];
    float2 scales;
  };

  /// Where a factor's operands lie, and how far the loads have come.
  struct Cursor {
    const int* words[RowTiles];
    int source_offsets[SourceTiles];
    const Number* input;
    int term, column;
  };

  TREFOIL_INLINE void add(const Factor& factor) {
    const int steps_per_term = divide_up(factor.length, tile_columns);
    const int first = slice * factor.count * steps_per_term / slices;
    const int steps = (slice + 1) * factor.count * steps_per_term / slices - first;
    if (steps == 0) return;
    Cursor cursor = start(factor, factor.first + first / steps_per_term, first % steps_per_term * tile_columns);
    Operands even = load(factor, cursor);
    Operands odd = steps > 1 ? load(factor, cursor) : even;
    for (int step = 0; step < steps; step += 2) {
      add(even, factor.weight);
      if (step + 2 < steps) even = load(factor, cursor);
      if (step + 1 < steps) add(odd, factor.weight);
      if (step + 3 < steps) odd = load(factor, cursor);
    }
  }

  /// Rows and sources past the end repeat the last ones, and are not stored.
  TREFOIL_INLINE Cursor start(const Factor& factor, int term, int column) const {
    const Matrices& a = factor.a;
    Cursor cursor{{}, {}, input_of(factor, matrix, term), term, column};
    TREFOIL_UNROLL
    for (int m = 0; m < RowTiles; ++m) {
      const int row = sdk::min(first_row + m * tile_rows + 2 * g, a.panels * a.panel_rows - 2);
      cursor.words[m] = column_words<int>(a, matrix, row / a.panel_rows, 0) + row % a.panel_rows;
    }
    TREFOIL_UNROLL
    for (int n = 0; n < SourceTiles; ++n) {
      cursor.source_offsets[n] =
          sdk::min(first_source + n * tile_sources + g, factor.in.sources - 1) * factor.in.stride;
    }
    return cursor;
  }

  /// Columns past the end of a term get the scale zero.
  TREFOIL_INLINE Operands load(const Factor& factor, Cursor& cursor) const {
    if (cursor.column >= factor.length) {
      cursor.input = input_of(factor, matrix, ++cursor.term);
      cursor.column = 0;
    }
    const bool counts = cursor.column + 2 * t < factor.length;
    const int within = counts ? cursor.column + 2 * t : 0;
    const int column = factor.column_of(cursor.term) + within;
    cursor.column += tile_columns;
    Operands loaded;
    TREFOIL_UNROLL
    for (int n = 0; n < 2 * RowTiles; ++n) {
      const int* address = cursor.words[n / 2] + (column + n % 2) * factor.a.panel_rows;
      loaded.words[n / 2][n % 2] = sdk::vendor::load_once(reinterpret_cast<const int2*>(address));
    }
    TREFOIL_UNROLL
    for (int n = 0; n < SourceTiles; ++n) {
      loaded.inputs[n] = *reinterpret_cast<const float4*>(cursor.input + cursor.source_offsets[n] + within);
    }
    loaded.scales = counts ? *reinterpret_cast<const float2*>(&column_scale(factor.a, matrix, column)) : float2{};
    return loaded;
  }

  TREFOIL_INLINE void add(const Operands& loaded, float weight) {
    Split x[SourceTiles][2][2];  // by the part of the result, and by column
    TREFOIL_UNROLL
    for (int n = 0; n < SourceTiles; ++n) {
      const float4& in = loaded.inputs[n];
      const Split columns[2] = {split(weight * loaded.scales.x * Cx<float>{in.x, in.y}),
                                split(weight * loaded.scales.y * Cx<float>{in.z, in.w})};
      TREFOIL_UNROLL
      for (int k = 0; k < 2; ++k) {
        x[n][0][k] = {columns[k].high ^ 0x80000000U, columns[k].low ^ 0x80000000U};
        x[n][1][k] = {__byte_perm(columns[k].high, 0, 0x1032), __byte_perm(columns[k].low, 0, 0x1032)};
      }
    }
    TREFOIL_UNROLL
    for (int m = 0; m < RowTiles; ++m) {
      const int2(&words)[2] = loaded.words[m];
      const Split a[4] = {split(unscaled(words[0].x)), split(unscaled(words[0].y)), split(unscaled(words[1].x)),
                          split(unscaled(words[1].y))};
      const unsigned high[4] = {a[0].high, a[1].high, a[2].high, a[3].high};
      const unsigned low[4] = {a[0].low, a[1].low, a[2].low, a[3].low};
      TREFOIL_UNROLL
      for (int n = 0; n < 2 * SourceTiles; ++n) {
        const Split(&b)[2] = x[n / 2][n % 2];
        add_tile_product(sums[m][n / 2][n % 2], low, b[0].high, b[1].high);
        add_tile_product(sums[m][n / 2][n % 2], high, b[0].low, b[1].low);
        add_tile_product(sums[m][n / 2][n % 2], high, b[0].high, b[1].high);
      }
    }
  }

  /// The warps of a task meet in shared memory, which also turns the sums into whole rows of memory.
  TREFOIL_INLINE void finish(const Product& product, bool active) const {
    constexpr int rows = RowTiles * tile_rows;
    constexpr int pitch = rows + 2;  // spreads the sources over the banks
    __shared__ alignas(sizeof(float4)) Number shared[Warps][SourceTiles * tile_sources][pitch];
    TREFOIL_UNROLL
    for (int i = 0; i < RowTiles * SourceTiles * 2; ++i) {
      const int m = i / (2 * SourceTiles);
      const int n = i / 2 % SourceTiles;
      const int odd = i % 2;
      const float(&sum)[2][4] = sums[m][n];
      reinterpret_cast<float4&>(shared[threadIdx.y][n * tile_sources + 2 * t + odd][m * tile_rows + 2 * g]) = {
          sum[0][odd], sum[1][odd], sum[0][2 + odd], sum[1][2 + odd]};
    }
    __syncthreads();
    const int sources = active ? sdk::min(SourceTiles * tile_sources, product.out.sources - first_source) : 0;
    for (int i = slice * warp + static_cast<int>(threadIdx.x); i < sources * rows; i += slices * warp) {
      const int source = i / rows;
      const int row = i % rows;
      Cx<float> total{};
      for (int other = 0; other < slices; ++other)
        total = total + Number(shared[threadIdx.y - slice + other][source][row]);
      if (first_row + row < product.factors[0].a.rows)
        product.store(matrix, first_source + source, first_row + row, total);
    }
  }
};
#endif

/// out[m] = sum_t weight A[m]_t in[vector(m, t)], as in `multiply_panels`. With each real split into high + low,
///
///   a x = a_high x_high + a_high x_low + a_low x_high,   without the term a_low x_low.
///
/// A task is some rows of one matrix. `slices` warps share its columns.
template <int RowTiles, int SourceTiles, int Warps>
__global__ void __launch_bounds__(Warps* warp, Warps == 4 ? 3 : 1)
    multiply_tiles(TREFOIL_KERNEL_ARGUMENT Product product, const int slices) {
#if __CUDA_ARCH__ >= 800
  sdk::vendor::await_earlier_kernels();
  const Factor& first = product.factors[0];
  const int tasks_per_matrix = divide_up(first.a.rows, RowTiles * tile_rows);
  const int task = static_cast<int>(blockIdx.x * Warps + threadIdx.y) / slices;
  const bool active = task / tasks_per_matrix < first.selected.count;
  TileProduct<RowTiles, SourceTiles, Warps> work{
      active ? first.selected[task / tasks_per_matrix] : 0, task % tasks_per_matrix * RowTiles * tile_rows,
      static_cast<int>(blockIdx.y) * SourceTiles * tile_sources, static_cast<int>(threadIdx.y) % slices, slices};
  for (int n = 0; active && n < product.factor_count; ++n) work.add(product.factors[n]);
  work.finish(product, active);
#endif
}

template <int RowTiles, int SourceTiles, int Warps = 4>
void launch_tiles(const Backend& backend, const Product& product) {
  constexpr int least_columns = Warps == 4 ? 128 : 32;  // that are worth sharing
  const Factor& factor = product.factors[0];
  const int slices = factor.count * factor.length >= least_columns ? Warps : 1;
  const int tasks = factor.selected.count * divide_up(factor.a.rows, RowTiles * tile_rows);
  const dim3 grid(divide_up(tasks * slices, Warps), divide_up(product.out.sources, SourceTiles * tile_sources));
  sdk::launch_blocks<multiply_tiles<RowTiles, SourceTiles, Warps>>(backend, {grid, dim3(warp, Warps)}, product, slices);
}

/// Whether the code that the device runs was compiled for cores that know bfloat16.
bool has_tensor_cores() {
  static const bool has = [] {
    cudaFuncAttributes attributes{};
    return cudaFuncGetAttributes(&attributes, multiply_tiles<2, 1, 4>) == cudaSuccess && attributes.ptxVersion >= 80;
  }();
  return has;
}

/// Returns false if the product does not suit them. Columns are loaded in pairs.
bool try_tensor_cores(const Backend& backend, const Product& product) {
  const auto paired = [](const Factor& factor) {
    return (factor.length | factor.gap | factor.in.stride | factor.in.offset) % 2 == 0;
  };
  const Matrices& a = product.factors[0].a;
  if (backend.portable_kernels || !a.half || product.out.sources == 1) return false;
  if (!paired(product.factors[0]) || !paired(product.factors[1]) || !has_tensor_cores()) return false;
  const bool in_threes = 3 * divide_up(a.rows, 3 * tile_rows) <= 2 * divide_up(a.rows, 2 * tile_rows);
  constexpr int few_matrices = 64;  // They cannot fill the card, so each is spread over more warps.
  if (a.count <= few_matrices) {
    launch_tiles<1, 2, 16>(backend, product);
  } else if (product.out.sources > tile_sources) {
    in_threes ? launch_tiles<3, 2>(backend, product) : launch_tiles<2, 2>(backend, product);
  } else {
    in_threes ? launch_tiles<3, 1>(backend, product) : launch_tiles<2, 1>(backend, product);
  }
  return true;
}

#else

bool try_tensor_cores(const Backend& /*backend*/, const Product& /*product*/) { return false; }

#endif

}  // namespace
}  // namespace trefoil::coarse_dslash
