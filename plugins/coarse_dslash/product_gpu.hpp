// The part of product.cpp that runs on CUDA and HIP.
//
// A block of threads takes one panel. It stages the inputs in shared memory, times their columns' scales, and streams
// the panel past them. A thread sums four rows for `Sources` sources over its slice of the columns.
#pragma once

#include "product.hpp"
#include "trefoil/sdk/tile.hpp"

namespace trefoil::coarse_dslash {
namespace {

constexpr int quad = 4;
constexpr int most_threads = 256;
constexpr int most_sources = 16;
constexpr int most_slices = 64;  // the limit of a block's third extent

int best_panel_rows(int rows) {
  constexpr int most_quads = most_threads / (most_sources / quad);
  const int quads = divide_up(rows, quad);
  return quad * divide_up(quads, divide_up(quads, most_quads));
}

/// Four consecutive rows of one column of a matrix, before the column's scale.
template <bool Half>
struct Quad {
  int4 words[Half ? 1 : 2];

  TREFOIL_INLINE Cx<float> operator[](int row) const {
    const auto word = [row](const int4& w) { return row == 0 ? w.x : row == 1 ? w.y : row == 2 ? w.z : w.w; };
    if constexpr (Half) {
      return unscaled(word(words[0]));
    } else {
      return {sdk::bit_cast<float>(word(words[0])), sdk::bit_cast<float>(word(words[1]))};
    }
  }
};

/// The threads of a block are quads x groups of sources x slices of columns.
template <bool Half, int Sources, sdk::Reuse Hint>
struct PanelProduct {
  static constexpr int shared_numbers = most_threads * quad * Sources;
  static constexpr int loads_in_flight = (Sources == 1 ? 6 : 4) / (Half ? 1 : 2);

  Number* shared;
  int matrix, panel, first_source, sources;
  int thread = static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
  int threads = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
  /// Between the columns of the staged inputs. The padding spreads them over the banks.
  int pitch = Sources == 1 ? 1 : static_cast<int>(blockDim.y) * Sources + 2;
  Cx<float> sums[Sources][quad] = {};

  TREFOIL_INLINE void add(const Factor& factor) {
    const int capacity = shared_numbers / pitch;
    const int adjacent = factor.gap == 0 ? factor.count : 1;  // terms
    for (int term = factor.first; term < factor.first + factor.count; term += adjacent) {
      const int end = factor.column_of(term) + adjacent * factor.length;
      for (int first = factor.column_of(term); first < end; first += capacity) {
        const int count = sdk::min(capacity, end - first);
        __syncthreads();
        stage(factor, first, count);
        __syncthreads();
        stream(column_words<int>(factor.a, matrix, panel, first), count);
      }
    }
  }

  /// shared[k][source] = weight scale_k in_k, for `count` columns k from `first` on.
  TREFOIL_INLINE void stage(const Factor& factor, int first, int count) const {
    for (int k = thread; k < count; k += threads) {
      const int term = (first + k) / (factor.gap + factor.length);
      const Number* in =
          input_of(factor, matrix, term) + first_source * factor.in.stride + (first + k - factor.column_of(term));
      const float scale = factor.weight * column_scale(factor.a, matrix, first + k);
#pragma unroll 4
      for (int s = 0; s < (Sources == 1 ? 1 : pitch - 2); ++s) {
        const Number x = in[sdk::min(s, sources - 1) * factor.in.stride];
        shared[k * pitch + s] = Number{scale * x};
      }
    }
  }

  /// sums[source][row] += A_(row, k) shared[k][source], over the columns k of this thread's slice.
  TREFOIL_INLINE void stream(const int* words, int count) {
    const int quads = static_cast<int>(blockDim.x);
    const int slices = static_cast<int>(blockDim.z);
    const int4* mine = reinterpret_cast<const int4*>(words) + threadIdx.x;
    for (int first = static_cast<int>(threadIdx.z); first < count; first += loads_in_flight * slices) {
      Quad<Half> loaded[loads_in_flight];
      TREFOIL_UNROLL
      for (int n = 0; n < loads_in_flight; ++n) {
        const int k = first + n * slices;
        TREFOIL_UNROLL
        for (int w = 0; w < (Half ? 1 : 2); ++w) {
          const int4* address = mine + (k * (Half ? 1 : 2) + w) * quads;
          if (k < count) loaded[n].words[w] = Hint == sdk::Reuse::once ? sdk::vendor::load_once(address) : *address;
        }
      }
      TREFOIL_UNROLL
      for (int n = 0; n < loads_in_flight; ++n) {
        if (first + n * slices < count) add_column(loaded[n], first + n * slices);
      }
    }
  }

  TREFOIL_INLINE void add_column(const Quad<Half>& a, int k) {
    struct alignas(Sources == 1 ? number_bytes : sizeof(int4)) Inputs {
      Cx<float> values[Sources];
    };
    const Inputs x = *reinterpret_cast<const Inputs*>(shared + k * pitch + threadIdx.y * Sources);
    TREFOIL_UNROLL
    for (int row = 0; row < quad; ++row) {
      const Cx<float> value = a[row];
      TREFOIL_UNROLL
      for (int s = 0; s < Sources; ++s) sums[s][row] = add_product(sums[s][row], value, x.values[s]);
    }
  }

  /// Adds up the slices in order.
  TREFOIL_INLINE void finish(const Product& product) const {
    struct alignas(sizeof(int4)) Rows {
      Cx<float> values[quad];
    };
    const int panel_rows = quad * static_cast<int>(blockDim.x);
    const int slice_numbers = panel_rows * static_cast<int>(blockDim.y) * Sources;
    __syncthreads();
    TREFOIL_UNROLL
    for (int s = 0; s < Sources; ++s) {
      Number* first = shared + threadIdx.z * slice_numbers + (threadIdx.y * Sources + s) * panel_rows;
      reinterpret_cast<Rows*>(first)[threadIdx.x] = {{sums[s][0], sums[s][1], sums[s][2], sums[s][3]}};
    }
    __syncthreads();
    for (int n = thread; n < sources * panel_rows; n += threads) {
      Cx<float> total = Number(shared[n]);
#pragma unroll 8
      for (unsigned slice = 1; slice < blockDim.z; ++slice) total = total + Number(shared[slice * slice_numbers + n]);
      const int row = panel * panel_rows + n % panel_rows;
      if (row < product.factors[0].a.rows) product.store(matrix, first_source + n / panel_rows, row, total);
    }
  }
};

/// For each matrix m and source, with the terms t of one or two factors as in Factor:
///
///   out[m] = sum_t weight A[m]_t in[vector(m, t)],   or with a Step, x + w (b - that sum)
///
/// This is sum_f Y_f(x) psi(x + f) + D(x) psi(x) for a coarse operator, and P psi or P^dagger psi between levels.
template <bool Half, int Sources, sdk::Reuse Hint>
__global__ void TREFOIL_LAUNCH_BOUNDS(most_threads, Sources == 1 ? 4 : 3)
    multiply_panels(TREFOIL_KERNEL_ARGUMENT Product product) {
  sdk::vendor::await_earlier_kernels();
  using Work = PanelProduct<Half, Sources, Hint>;
  __shared__ int4 shared[Work::shared_numbers * number_bytes / sizeof(int4)];
  const Matrices& a = product.factors[0].a;
  const int first_source = static_cast<int>(blockIdx.y * blockDim.y) * Sources;
  Work work{reinterpret_cast<Number*>(shared), product.factors[0].selected[static_cast<int>(blockIdx.x / a.panels)],
            static_cast<int>(blockIdx.x % a.panels), first_source,
            sdk::min(static_cast<int>(blockDim.y) * Sources, product.out.sources - first_source)};
  for (int n = 0; n < product.factor_count; ++n) work.add(product.factors[n]);
  work.finish(product);
}

template <bool Half>
void launch(const Backend& backend, const Product& product) {
  constexpr int least_columns = 4;  // of a slice
  // So much for each parity stays in the last cache between calls.
  const double cached_bytes = 0.38 * sdk::vendor::card_sizes().cache_bytes;
  const Factor& factor = product.factors[0];
  const int sources = product.out.sources;
  const int chunks = divide_up(sources, most_sources);
  const int quads = factor.a.panel_rows / quad;
  const int groups = divide_up(divide_up(sources, chunks), quad);
  const int useful_slices = divide_up(factor.count * factor.length, least_columns);
  const dim3 block(quads, groups, std::min({most_threads / (quads * groups), useful_slices, most_slices}));
  const dim3 grid(factor.selected.count * factor.a.panels, divide_up(sources, groups * quad));
  const double bytes = (Half ? 4.0 : 8.0) * factor.a.count * factor.a.rows * factor.a.columns;
  if (sources > 1) {
    sdk::launch_blocks<multiply_panels<Half, quad, sdk::Reuse::often>>(backend, {grid, block}, product);
  } else if (bytes < cached_bytes) {
    sdk::launch_blocks<multiply_panels<Half, 1, sdk::Reuse::often>>(backend, {grid, block}, product);
  } else {
    sdk::launch_blocks<multiply_panels<Half, 1, sdk::Reuse::once>>(backend, {grid, block}, product);
  }
}

}  // namespace
}  // namespace trefoil::coarse_dslash
