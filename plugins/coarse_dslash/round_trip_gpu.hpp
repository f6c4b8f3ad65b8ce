// RoundTrips on CUDA and HIP. A block of threads takes one site, and holds its hops in registers between their two
// uses. Four threads share a column, and take turns in its quads of rows.
#pragma once

#include "product_gpu.hpp"
#include "trefoil/field/stencil_plan.hpp"

namespace trefoil::coarse_dslash {
namespace {

constexpr int sharing = 4;
constexpr int group_threads = sdk::packet_sites<1>;  // Threads that can swap values.

/// Adds up N values over two threads, so that each is left with half of the sums. Returns the first that it has.
template <int N>
TREFOIL_INLINE int halve(float* values, unsigned distance) {
  const bool upper = (threadIdx.x & distance) != 0;
  TREFOIL_UNROLL
  for (int i = 0; i < N / 2; ++i) {
    const float kept = upper ? values[N / 2 + i] : values[i];
    values[i] = kept + sdk::vendor::swap_with(upper ? values[i] : values[N / 2 + i], distance);
  }
  return upper ? N / 2 : 0;
}

/// One thread's rows of a vector: `Quads` quads, of up to 16 `Quads` rows.
template <int Quads>
struct Rows {
  static constexpr int all = sharing * quad * Quads;

  alignas(sizeof(float4)) float values[2 * quad * Quads] = {};

  TREFOIL_INLINE static int quad_at(int k) { return sharing * k + static_cast<int>(threadIdx.x) % sharing; }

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
      int first = halve<8 * Quads>(values, 16);
      first += halve<4 * Quads>(values, 8);
      first += halve<2 * Quads>(values, 4);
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
struct Held {
  Quad<true> entries[Columns][Quads] = {};
  float scales[Columns] = {};
  int first = static_cast<int>(threadIdx.x) / sharing % Apart;

  TREFOIL_INLINE Held(const Matrices& a, int matrix, int part) {
    const int4* words = reinterpret_cast<const int4*>(column_words<int>(a, matrix, 0, part * a.rows + first));
    const int quads = a.panel_rows / quad;
    TREFOIL_UNROLL
    for (int n = 0; n < Columns; ++n) {
      const bool exists = column(n) < a.rows;
      TREFOIL_UNROLL
      for (int k = 0; k < Quads; ++k) {
        const int q = Rows<Quads>::quad_at(k);
        if (exists && q < quads) entries[n][k].words[0] = words[n * Apart * quads + q];
      }
      if (exists) scales[n] = column_scale(a, matrix, part * a.rows + column(n));
    }
  }

  TREFOIL_INLINE int column(int n) const { return first + n * Apart; }

  /// sums += the entries times x, which has `length` numbers.
  TREFOIL_INLINE void multiply(Rows<Quads>& sums, const Number* x, int length) const {
    TREFOIL_UNROLL
    for (int n = 0; n < Columns; ++n) {
      const Cx<float> scaled = scales[n] * Number(x[sdk::min(column(n), length - 1)]);
      TREFOIL_UNROLL
      for (int i = 0; i < quad * Quads; ++i) sums.add(i, entries[n][i / quad][i % quad], scaled);
    }
  }

  /// out = gamma_5 times the adjoint times y.
  TREFOIL_INLINE void multiply_adjoint(Number* out, const Number* y, int length, int positive) {
    Rows<Quads> mine;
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
    int kept = halve<2 * Columns>(sums, 2);
    kept += halve<Columns>(sums, 1);
    TREFOIL_UNROLL
    for (int i = 0; i < Columns / 2; ++i) {
      const int to = column((kept + i) / 2);
      if (to < length) reinterpret_cast<float*>(out + to)[(kept + i) % 2] = sums[i];
    }
  }
};

struct Trip {
  Product product;  ///< Of the hops and the local term. Without `out`, that is an inverse, and acts on the hops' sum.
  Dense carried;
  int positive;
  bool prefetches;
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
struct TripShape {
  static constexpr int columns_per_face = Quads < 4 ? 8 : 16;  // that the threads have at once
  static constexpr int threads = sharing * columns_per_face * face_count;
  static constexpr int resident = 512 / threads;
  static constexpr int in_flight = 132 * resident;  // on an H100
  using Hops = Held<Quads, Rows<Quads>::all / columns_per_face, columns_per_face>;
  using Local = Held<Quads, 1, threads / sharing>;
};

template <int Quads>
__global__ void TREFOIL_LAUNCH_BOUNDS(TripShape<Quads>::threads, TripShape<Quads>::resident)
    arrive_and_depart(TREFOIL_KERNEL_ARGUMENT Trip trip) {
  using Shape = TripShape<Quads>;
  constexpr int groups = Shape::threads / group_threads;
  constexpr int all = Rows<Quads>::all;
  __shared__ Number partials[groups][all];
  __shared__ float4 leaving_words[all / 2];
  __shared__ int4
      parked[Quads][Shape::threads];  // The local term is asked for early, and there are no registers for it.
  Number* const leaving = reinterpret_cast<Number*>(leaving_words);
  const Factor& hops = trip.product.factors[0];
  const Factor& local = trip.product.factors[1];
  const int matrix = static_cast<int>(blockIdx.x);
  const int thread = static_cast<int>(threadIdx.x);
  const int face = thread / (Shape::threads / face_count);
  const int length = hops.a.rows;
  const float sign = thread < trip.positive ? 1 : -1;

  const Number* const neighbour = input_of(hops, matrix, face);
  typename Shape::Local site_term(local.a, matrix, 0);
  typename Shape::Hops held(hops.a, matrix, face);
  const bool inverts = trip.product.out.data == nullptr;
  if (thread < all) leaving[thread] = inverts || thread >= length ? Number{} : numbers(local.in, matrix, 0)[thread];
  TREFOIL_UNROLL
  for (int k = 0; k < Quads; ++k) parked[k][thread] = site_term.entries[0][k].words[0];
  Rows<Quads> sums;
  held.multiply(sums, neighbour, length);
  // Memory would idle while this block computes, so it fetches for the block that will take its place.
  if (const int next = matrix + Shape::in_flight; trip.prefetches && next < hops.a.count) {
    prefetch<Shape::threads>(hops.a, next);
    prefetch<Shape::threads>(local.a, next);
  }
  const Cx<float> arrived = sums.total(partials, groups);

  if (inverts && thread < all) leaving[thread] = arrived;
  __syncthreads();
  TREFOIL_UNROLL
  for (int k = 0; k < Quads; ++k) site_term.entries[0][k].words[0] = parked[k][thread];
  sums = {};
  if (thread < sharing * all) site_term.multiply(sums, leaving, length);
  const Cx<float> image = sums.total(partials, sharing * all / group_threads);
  if (!inverts && thread < length) trip.product.store(matrix, 0, thread, arrived + image);
  if (thread < all) leaving[thread] = sign * (inverts ? image : Cx<float>(leaving[thread]));
  __syncthreads();
  held.multiply_adjoint(numbers(trip.carried, matrix, face), leaving, length, trip.positive);
}

constexpr int collecting_threads = 64;

template <int Quads>
__global__ void __launch_bounds__(collecting_threads)
    collect_arrivals(TREFOIL_KERNEL_ARGUMENT Product product, TREFOIL_KERNEL_ARGUMENT RoundTrips::Arrivals arrivals) {
  constexpr int groups = collecting_threads / group_threads;
  __shared__ Number partials[groups][Rows<Quads>::all];
  const Factor& diagonal = product.factors[0];
  const int matrix = static_cast<int>(blockIdx.x);
  const int length = diagonal.a.rows;
  const int row = sdk::min(static_cast<int>(threadIdx.x), length - 1);
  const Held<Quads, Quads, collecting_threads / sharing> held(diagonal.a, matrix, 0);
  Cx<float> arrived{};
  TREFOIL_UNROLL
  for (int face = 0; face < face_count; ++face) {
    const int from = arrivals.table[face_count * std::size_t{1} * matrix + face];
    const Number* values = from >= 0 ? numbers(arrivals.carried, from, face ^ 1) : numbers(arrivals.ghosts, ~from, 0);
    arrived = arrived + Number(values[row]);
  }
  Rows<Quads> sums;
  held.multiply(sums, numbers(diagonal.in, matrix, 0), length);
  const Cx<float> result = sums.total(partials, groups) + arrivals.weight * arrived;
  if (static_cast<int>(threadIdx.x) < length) product.store(matrix, 0, row, result);
}

class GpuRoundTrips final : public RoundTrips {
 public:
  bool suits(const Matrices& hops, int sources) const override {
    return sources == 1 && hops.half && hops.rows <= Rows<4>::all;
  }

  void arrive_and_depart(const Backend& backend, const Visit& visit) const override {
    const Product product(visit.out.value_or(Dense{}), visit.hops, visit.local, visit.step);
    const Trip trip{product, visit.carried, visit.positive, !backend.portable_kernels};
    launch_for(backend, visit.hops.a, [&]<int Quads>(int blocks, sdk::vendor::Stream stream) {
      coarse_dslash::arrive_and_depart<Quads><<<blocks, TripShape<Quads>::threads, 0, stream>>>(trip);
    });
  }

  void collect(const Backend& backend, Dense out, const Factor& diagonal, const Arrivals& arrivals,
               const std::optional<Step>& step) const override {
    const Product product(out, diagonal, std::nullopt, step);
    launch_for(backend, diagonal.a, [&]<int Quads>(int blocks, sdk::vendor::Stream stream) {
      collect_arrivals<Quads><<<blocks, collecting_threads, 0, stream>>>(product, arrivals);
    });
  }

 private:
  /// With the fewest quads that hold the rows.
  template <class Launch>
  static void launch_for(const Backend& backend, const Matrices& a, const Launch& launch) {
    const auto stream = static_cast<sdk::vendor::Stream>(backend.native_queue());
    if (a.rows <= Rows<2>::all) {
      launch.template operator()<2>(a.count, stream);
    } else if (a.rows <= Rows<3>::all) {
      launch.template operator()<3>(a.count, stream);
    } else {
      launch.template operator()<4>(a.count, stream);
    }
    sdk::vendor::check(TREFOIL_VENDOR(GetLastError)(), "launching a kernel");
  }
};

}  // namespace
}  // namespace trefoil::coarse_dslash
