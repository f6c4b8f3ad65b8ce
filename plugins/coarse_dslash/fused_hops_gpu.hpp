// FusedHops on CUDA and HIP, in the notation of kernels.hpp. A block of threads takes one site, and keeps its eight
// coarse links Y_f in registers between their two uses. A quad is four consecutive rows. Four threads share a column
// of a matrix, and thread t has its quads t, t + 4, and so on.
#pragma once

#include "product_gpu.hpp"
#include "trefoil/field/stencil_plan.hpp"

namespace trefoil::coarse_dslash {
namespace {

constexpr int column_threads = 4;
constexpr int group_threads = sdk::packet_sites<1>;  // Threads that can swap values.

/// Adds up N values over two threads, so that each is left with half of the sums. Returns the first that it has.
template <int N>
TREFOIL_INLINE int sum_pairwise(float* values, unsigned distance) {
  const bool upper = (threadIdx.x & distance) != 0;
  TREFOIL_UNROLL
  for (int i = 0; i < N / 2; ++i) {
    const float low = values[i];
    const float high = values[N / 2 + i];
    values[i] = (upper ? high : low) + sdk::vendor::swap_with(upper ? low : high, distance);
  }
  return upper ? N / 2 : 0;
}

/// One thread's rows of a vector: `Quads` quads, of up to 16 `Quads` rows.
template <int Quads>
struct VectorRows {
  static constexpr int all = column_threads * quad * Quads;

  alignas(sizeof(float4)) float values[2 * quad * Quads] = {};

  TREFOIL_INLINE static int quad_at(int k) {
    return column_threads * k + static_cast<int>(threadIdx.x) % column_threads;
  }

  TREFOIL_INLINE Cx<float> operator[](int i) const { return {values[2 * i], values[2 * i + 1]}; }

  TREFOIL_INLINE void add(int i, Cx<float> a, Cx<float> x) {
    const Cx<float> sum = add_product((*this)[i], a, x);
    values[2 * i] = sum.re;
    values[2 * i + 1] = sum.im;
  }

  /// The sum over the first `groups` groups of threads, a row in each of the first threads. It spoils `values`.
  TREFOIL_INLINE Cx<float> total(Number (*partials)[all], int groups) {
    const int group = static_cast<int>(threadIdx.x) / group_threads;
    if (group < groups) {
      int first = sum_pairwise<8 * Quads>(values, 16);
      first += sum_pairwise<4 * Quads>(values, 8);
      first += sum_pairwise<2 * Quads>(values, 4);
      TREFOIL_UNROLL
      for (int i = 0; i < Quads; ++i) {
        const unsigned n = first + i;
        reinterpret_cast<float*>(partials[group])[2 * quad * quad_at(n / (2 * quad)) + n % (2 * quad)] = values[i];
      }
    }
    __syncthreads();
    Cx<float> sum{};
    for (int other = 0; threadIdx.x < all && other < groups; ++other) sum = sum + Number(partials[other][threadIdx.x]);
    return sum;
  }
};

/// One thread's entries of a square part of a matrix, in `Columns` columns that are `Apart` apart. It has zeros where
/// the matrix has ended.
template <int Quads, int Columns, int Apart>
struct MatrixColumns {
  Quad<true> entries[Columns][Quads] = {};
  float scales[Columns] = {};
  int first = static_cast<int>(threadIdx.x) / column_threads % Apart;

  TREFOIL_INLINE MatrixColumns(const Matrices& a, int matrix, int part) {
    const int4* words = reinterpret_cast<const int4*>(column_words<int>(a, matrix, 0, part * a.rows + first));
    const int quads = a.panel_rows / quad;
    TREFOIL_UNROLL
    for (int n = 0; n < Columns; ++n) {
      const bool exists = column(n) < a.rows;
      TREFOIL_UNROLL
      for (int k = 0; k < Quads; ++k) {
        const int q = VectorRows<Quads>::quad_at(k);
        if (exists && q < quads) entries[n][k].words[0] = words[n * Apart * quads + q];
      }
      if (exists) scales[n] = column_scale(a, matrix, part * a.rows + column(n));
    }
  }

  TREFOIL_INLINE int column(int n) const { return first + n * Apart; }

  /// sums += A x, over this thread's entries of A. x has `length` numbers.
  TREFOIL_INLINE void multiply(VectorRows<Quads>& sums, const Number* x, int length) const {
    TREFOIL_UNROLL
    for (int n = 0; n < Columns; ++n) {
      const Cx<float> scaled = scales[n] * Number(x[sdk::min(column(n), length - 1)]);
      TREFOIL_UNROLL
      for (int i = 0; i < quad * Quads; ++i) sums.add(i, entries[n][i / quad][i % quad], scaled);
    }
  }

  /// out = gamma_5 A^dagger y, where gamma_5 is -1 from the component `positive` on.
  TREFOIL_INLINE void multiply_adjoint(Number* out, const Number* y, int length, int positive) {
    VectorRows<Quads> mine;
    TREFOIL_UNROLL
    for (int i = 0; i < 2 * Quads; ++i) {
      reinterpret_cast<float4*>(mine.values)[i] = reinterpret_cast<const float4*>(y)[2 * mine.quad_at(i / 2) + i % 2];
    }
    float sums[2 * Columns];
    TREFOIL_UNROLL
    for (int n = 0; n < Columns; ++n) {
      Cx<float> sum{};
      TREFOIL_UNROLL
      for (int i = 0; i < quad * Quads; ++i) {
        if (i % quad == 0) sdk::vendor::obscure(entries[n][i / quad].words[0]);
        sum = add_conj_product(sum, entries[n][i / quad][i % quad], mine[i]);
      }
      const float scale = column(n) < positive ? scales[n] : -scales[n];
      sums[2 * n] = scale * sum.re;
      sums[2 * n + 1] = scale * sum.im;
    }
    int kept = sum_pairwise<2 * Columns>(sums, 2);
    kept += sum_pairwise<Columns>(sums, 1);
    TREFOIL_UNROLL
    for (int i = 0; i < Columns / 2; ++i) {
      const int to = column((kept + i) / 2);
      if (to < length) reinterpret_cast<float*>(out + to)[(kept + i) % 2] = sums[i];
    }
  }
};

struct FirstHopArguments {
  Product product;  ///< Its factors are Y and D. Without `out`, the second is D^-1.
  Dense hop_terms;
  int positive;
  FusedHops::Outgoing outgoing;
  bool prefetches;
  int multiprocessors;
};

/// The threads of a block ask for one matrix and its scales.
template <int Threads>
TREFOIL_INLINE void prefetch(const Matrices& a, int matrix) {
  constexpr int line_words = 32;
  const auto ask = [](const auto* words, int count) {
    for (int n = line_words * static_cast<int>(threadIdx.x); n < count; n += line_words * Threads) {
      sdk::vendor::prefetch(words + n);
    }
  };
  ask(column_words<int>(a, matrix, 0, 0), a.columns * a.panel_rows);
  ask(&column_scale(a, matrix, 0), a.columns);
}

template <int Quads>
struct FirstHopShape {
  static constexpr int columns_per_face = Quads < 4 ? 8 : 16;  // that the threads have at once
  static constexpr int threads = column_threads * columns_per_face * face_count;
  static constexpr int resident = 512 / threads;
  using Links = MatrixColumns<Quads, VectorRows<Quads>::all / columns_per_face, columns_per_face>;
  using Diagonal = MatrixColumns<Quads, 1, threads / column_threads>;
};

/// At the site y of this block, with s = sum_f Y_f(y) psi(y + f):
///
///   Schur complement   chi = D^-1 s
///   whole operator     chi = psi(y),   out(y) = D psi(y) + s
///   both               h_f(y) = gamma_5 Y_f(y)^dagger gamma_5 chi, for each face f
///
/// The mere chance of a list of sites slows it down.
template <int Quads, bool Listed>
__global__ void TREFOIL_LAUNCH_BOUNDS(FirstHopShape<Quads>::threads, FirstHopShape<Quads>::resident)
    first_hop_kernel(TREFOIL_KERNEL_ARGUMENT FirstHopArguments arguments) {
  using Shape = FirstHopShape<Quads>;
  constexpr int groups = Shape::threads / group_threads;
  constexpr int all = VectorRows<Quads>::all;
  __shared__ Number partials[groups][all];
  __shared__ float4 chi_words[all / 2];
  // D is loaded early and waits here, since the links fill the registers.
  __shared__ int4 diagonal_words[Quads][Shape::threads];
  Number* const chi = reinterpret_cast<Number*>(chi_words);
  const Factor& hops = arguments.product.factors[0];
  const Factor& local = arguments.product.factors[1];
  const int block = static_cast<int>(blockIdx.x);
  const int matrix = Listed ? hops.selected.list[block] : block;
  const int thread = static_cast<int>(threadIdx.x);
  const int face = thread / (Shape::threads / face_count);
  const int length = hops.a.rows;
  const float gamma5 = thread < arguments.positive ? 1 : -1;

  const int from = hops.table[face_count * std::size_t{1} * matrix + face];
  typename Shape::Diagonal diagonal(local.a, matrix, 0);
  typename Shape::Links links(hops.a, matrix, face);
  sdk::vendor::await_earlier_kernels();
  const Number* const neighbour = from >= 0 ? numbers(hops.in, from, 0) : numbers(hops.ghosts, ~from, 0);
  const bool schur = arguments.product.out.data == nullptr;
  if (thread < all) chi[thread] = schur || thread >= length ? Number{} : numbers(local.in, matrix, 0)[thread];
  TREFOIL_UNROLL
  for (int k = 0; k < Quads; ++k) diagonal_words[k][thread] = diagonal.entries[0][k].words[0];
  VectorRows<Quads> sums;
  links.multiply(sums, neighbour, length);
  // Memory would idle while this block computes, so it fetches for the block that will take its place.
  if (const int next = block + arguments.multiprocessors * Shape::resident;
      arguments.prefetches && next < hops.selected.count) {
    const int site = Listed ? hops.selected.list[next] : next;
    prefetch<Shape::threads>(hops.a, site);
    prefetch<Shape::threads>(local.a, site);
  }
  const Cx<float> hop_sum = sums.total(partials, groups);

  if (schur && thread < all) chi[thread] = hop_sum;
  __syncthreads();
  TREFOIL_UNROLL
  for (int k = 0; k < Quads; ++k) diagonal.entries[0][k].words[0] = diagonal_words[k][thread];
  sums = {};
  if (thread < column_threads * all) diagonal.multiply(sums, chi, length);
  const Cx<float> local_term = sums.total(partials, column_threads * all / group_threads);
  if (!schur && thread < length) arguments.product.store(matrix, 0, thread, hop_sum + local_term);
  if (thread < all) chi[thread] = gamma5 * (schur ? local_term : Cx<float>(chi[thread]));
  __syncthreads();
  const FusedHops::Outgoing& outgoing = arguments.outgoing;
  Number* const h = from >= 0 ? numbers(arguments.hop_terms, matrix, face)
                              : numbers(outgoing.slots, ~from + outgoing.shifts[face], 0);
  links.multiply_adjoint(h, chi, length, arguments.positive);
}

constexpr int second_hop_threads = 64;

/// out(x) = D(x) psi(x) + weight sum_f h_-f(x + f), at the site x of this block.
template <int Quads>
__global__ void __launch_bounds__(second_hop_threads)
    second_hop_kernel(TREFOIL_KERNEL_ARGUMENT Product product, TREFOIL_KERNEL_ARGUMENT FusedHops::SecondHop hop) {
  constexpr int groups = second_hop_threads / group_threads;
  __shared__ Number partials[groups][VectorRows<Quads>::all];
  const Factor& diagonal = product.factors[0];
  const int matrix = diagonal.selected[static_cast<int>(blockIdx.x)];
  const int length = diagonal.a.rows;
  const int row = sdk::min(static_cast<int>(threadIdx.x), length - 1);
  const MatrixColumns<Quads, Quads, second_hop_threads / column_threads> d(diagonal.a, matrix, 0);
  int neighbours[face_count];
  TREFOIL_UNROLL
  for (int face = 0; face < face_count; ++face)
    neighbours[face] = hop.table[face_count * std::size_t{1} * matrix + face];
  sdk::vendor::await_earlier_kernels();
  Cx<float> hop_sum{};
  TREFOIL_UNROLL
  for (int face = 0; face < face_count; ++face) {
    const int from = neighbours[face];
    const Number* values = from >= 0 ? numbers(hop.hop_terms, from, face ^ 1) : numbers(hop.ghosts, ~from, 0);
    hop_sum = hop_sum + Number(values[row]);
  }
  VectorRows<Quads> sums;
  d.multiply(sums, numbers(diagonal.in, matrix, 0), length);
  const Cx<float> result = sums.total(partials, groups) + hop.weight * hop_sum;
  if (static_cast<int>(threadIdx.x) >= length) return;
  const Cx<float> stored = product.store(matrix, 0, row, result);
  TREFOIL_UNROLL
  for (int face = 0; face < face_count; ++face) {
    if (neighbours[face] >= 0 || hop.outgoing.slots.data == nullptr) continue;
    numbers(hop.outgoing.slots, ~neighbours[face] + hop.outgoing.shifts[face], 0)[row] = stored;
  }
}

class GpuFusedHops final : public FusedHops {
 public:
  bool suits(const Matrices& hops, int sources) const override {
    return sources == 1 && hops.half && hops.rows <= VectorRows<4>::all;
  }

  void first_hop(const Backend& backend, const FirstHop& hop) const override {
    const Product product(hop.out.value_or(Dense{}), hop.hops, hop.local, hop.step);
    const FirstHopArguments arguments{product,
                                      hop.hop_terms,
                                      hop.positive,
                                      hop.outgoing,
                                      !backend.portable_kernels,
                                      sdk::vendor::card_sizes().multiprocessors};
    launch_for(hop.hops, [&]<int Quads>(unsigned blocks) {
      const sdk::Blocks shape{blocks, FirstHopShape<Quads>::threads};
      hop.hops.selected.list != nullptr ? sdk::launch_blocks<first_hop_kernel<Quads, true>>(backend, shape, arguments)
                                        : sdk::launch_blocks<first_hop_kernel<Quads, false>>(backend, shape, arguments);
    });
  }

  void second_hop(const Backend& backend, Dense out, const Factor& diagonal, const SecondHop& hop,
                  const std::optional<Step>& step) const override {
    const Product product(out, diagonal, std::nullopt, step);
    launch_for(diagonal, [&]<int Quads>(unsigned blocks) {
      sdk::launch_blocks<second_hop_kernel<Quads>>(backend, {blocks, second_hop_threads}, product, hop);
    });
  }

 private:
  /// With the fewest quads that hold the rows.
  template <class Launch>
  static void launch_for(const Factor& factor, const Launch& launch) {
    const Matrices& a = factor.a;
    if (a.rows <= VectorRows<2>::all) {
      launch.template operator()<2>(factor.selected.count);
    } else if (a.rows <= VectorRows<3>::all) {
      launch.template operator()<3>(factor.selected.count);
    } else {
      launch.template operator()<4>(factor.selected.count);
    }
  }
};

}  // namespace
}  // namespace trefoil::coarse_dslash
