// Numbers and sums for kernels whose blocks are groups of 32 threads: threadIdx.y counts the groups.
#pragma once

#include <algorithm>

#include "trefoil/sdk/algebra.hpp"

namespace trefoil::slater::gpu {

using sdk::Cx;

inline constexpr int group_size = 32;
inline constexpr int most_groups = 32;
inline constexpr int most_threads = group_size * most_groups;

/// The smallest block whose threads cover `items` in the fewest rounds.
inline dim3 block_for(int items) {
  const int rounds = (items + most_threads - 1) / most_threads;
  return {group_size, static_cast<unsigned>((items + rounds * group_size - 1) / (rounds * group_size))};
}

/// A thread's place among those that share a loop.
struct Share {
  int first;
  int step;
};

TREFOIL_INLINE Share in_group() { return {static_cast<int>(threadIdx.x), group_size}; }
TREFOIL_INLINE Share among_groups() { return {static_cast<int>(threadIdx.y), static_cast<int>(blockDim.y)}; }
TREFOIL_INLINE Share in_block() {
  return {static_cast<int>(threadIdx.y * group_size + threadIdx.x), static_cast<int>(blockDim.y * group_size)};
}
TREFOIL_INLINE Share alone() { return {0, 1}; }

template <class Work>
TREFOIL_INLINE void each(Share share, int count, const Work& work) {
  for (int i = share.first; i < count; i += share.step) work(i);
}

template <class T>
inline constexpr bool is_complex = !std::is_floating_point_v<T>;

/// T in double.
template <class T>
using Wide = std::conditional_t<is_complex<T>, Cx<double>, double>;

template <class R>
constexpr Cx<double> parts(const Cx<R>& number) {
  return {number.re, number.im};
}
constexpr Cx<double> parts(double number) { return {number, 0}; }

/// Between types that are both real or both complex, or from a real one.
template <class To, class From>
TREFOIL_INLINE To as(const From& number) {
  if constexpr (is_complex<To>) {
    using Real = decltype(To::re);
    return {static_cast<Real>(parts(number).re), static_cast<Real>(parts(number).im)};
  } else {
    return static_cast<To>(number);
  }
}

template <class T>
TREFOIL_INLINE double size_of(const T& number) {
  return fabs(parts(number).re) + fabs(parts(number).im);
}

TREFOIL_INLINE double inverse(double number) { return 1 / number; }

/// This thread's share of a sum. It starts several loads before it waits for the first.
template <class Term>
TREFOIL_INLINE auto partial_sum(Share share, int count, const Term& term) {
  constexpr int in_flight = 4;
  using Number = decltype(term(0));
  Number sum{};
  for (int i = share.first; i < count; i += in_flight * share.step) {
    Number terms[in_flight];
    TREFOIL_UNROLL
    for (int n = 0; n < in_flight; ++n) terms[n] = term(min(i + n * share.step, count - 1));
    TREFOIL_UNROLL
    for (int n = 0; n < in_flight; ++n) sum = sum + (i + n * share.step < count ? terms[n] : Number{});
  }
  return sum;
}

/// In the group's first thread.
TREFOIL_INLINE double group_total(double value) {
  TREFOIL_UNROLL
  for (int distance = group_size / 2; distance > 0; distance /= 2) value += sdk::vendor::shift_down(value, distance);
  return value;
}

template <class R>
TREFOIL_INLINE Cx<double> group_total(const Cx<R>& value) {
  return {group_total(value.re), group_total(value.im)};
}

/// Calls use(i, the sum of term(i, j) over j) on one thread, for each i below `rows`. The sum is in double.
template <class Term, class Use>
TREFOIL_INLINE void each_row_sum(int rows, int columns, const Term& term, const Use& use) {
  each(among_groups(), rows, [&](int i) {
    const auto sum = group_total(partial_sum(in_group(), columns, [&](int j) { return term(i, j); }));
    if (threadIdx.x == 0) use(i, sum);
  });
}

/// In all threads of the block, which must all call it.
template <class T>
TREFOIL_INLINE Wide<T> block_total(const T& value) {
  __shared__ Wide<T> totals[most_groups];
  const Wide<T> mine = group_total(value);
  if (threadIdx.x == 0) totals[threadIdx.y] = mine;
  __syncthreads();
  Wide<T> sum{};
  for (unsigned group = 0; group < blockDim.y; ++group) sum = sum + totals[group];
  __syncthreads();
  return sum;
}

template <class Term>
TREFOIL_INLINE auto block_sum(int count, const Term& term) {
  return block_total(partial_sum(in_block(), count, term));
}

/// A row-major matrix, and a batch of them.
template <class T>
struct Rows {
  T* data;
  int stride;

  TREFOIL_INLINE T* operator[](int row) const { return data + static_cast<std::size_t>(row) * stride; }
};

template <class T>
struct Stack {
  T* data;
  int rows;
  int columns;

  TREFOIL_INLINE Rows<T> operator[](unsigned member) const { return {data + member * size(), columns}; }
  constexpr std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }
};

}  // namespace trefoil::slater::gpu
