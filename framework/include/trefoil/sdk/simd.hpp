// One number for each of L sites: a plain scalar if L is 1, as on GPUs, and otherwise a vector of the compiler's.
// Arithmetic, comparisons and `mask ? a : b` are the language's; this header adds the rest.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "trefoil/sdk/target.hpp"

#if !TREFOIL_GPU && defined(__SSE2__)
#include <immintrin.h>
#endif

namespace trefoil::sdk {

template <class T, int L>
struct SimdType {
#if !TREFOIL_GPU
  typedef T type __attribute__((vector_size(L * sizeof(T))));  // NOLINT(modernize-use-using): GCC drops it otherwise
#endif
};

template <class T>
struct SimdType<T, 1> {
  using type = T;
};

/// L lanes of T. L is a power of two, and is 1 on a GPU.
template <class T, int L>
using Simd = typename SimdType<T, L>::type;

template <int L>
using Int = Simd<std::int32_t, L>;

/// The result of comparing two Int<L>.
template <int L>
using Mask = std::conditional_t<L == 1, bool, Int<L>>;

template <class V>
concept Scalar = std::is_arithmetic_v<V>;

/// A scalar or a vector of the compiler's.
template <class V>
concept Lanes = !std::is_class_v<V>;

template <class V>
struct ElementType {
  using type = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
};

template <Scalar V>
struct ElementType<V> {
  using type = V;
};

/// The type of one lane.
template <class V>
using Element = typename ElementType<V>::type;

/// The number of lanes.
template <class V>
inline constexpr int width = sizeof(V) / sizeof(Element<V>);  // NOLINT(bugprone-sizeof-expression): 1 for a scalar

/// The same value in every lane.
template <class V, Scalar T>
TREFOIL_INLINE V broadcast(T value) {
  return static_cast<Element<V>>(value) - V{};
}

/// Converts each lane to T. A real becomes an integer by truncation.
template <class T, Lanes V>
TREFOIL_INLINE auto convert(V v) {
#if !TREFOIL_GPU
  if constexpr (!Scalar<V>) {
    return __builtin_convertvector(v, Simd<T, width<V>>);
  } else
#endif
  {
    return static_cast<T>(v);
  }
}

/// One lane, for work that differs from site to site.
template <class V>
TREFOIL_INLINE Element<V>& lane(V& v, int n) {
  return reinterpret_cast<Element<V>*>(&v)[n];
}

/// 0, 1, 2, ...
template <int L>
TREFOIL_INLINE Int<L> lane_numbers() {
  Int<L> numbers{};
  if constexpr (L > 1) {
    TREFOIL_UNROLL
    for (int lane = 0; lane < L; ++lane) numbers[lane] = lane;
  }
  return numbers;
}

/// Bit n is lane n.
template <class M>
TREFOIL_INLINE unsigned mask_bits(M mask) {
  if constexpr (Scalar<M>) {
    return mask ? 1 : 0;
#if !TREFOIL_GPU && defined(__SSE2__)
  } else if constexpr (sizeof(M) == 16) {
    return _mm_movemask_ps(bit_cast<__m128>(mask));
  } else if constexpr (sizeof(M) == 32) {
    return _mm256_movemask_ps(bit_cast<__m256>(mask));
  } else if constexpr (sizeof(M) == 64) {
    return _mm512_movepi32_mask(bit_cast<__m512i>(mask));
#endif
  } else {
    unsigned bits = 0;
    for (int lane = 0; lane < width<M>; ++lane) bits |= (mask[lane] & 1U) << lane;
    return bits;
  }
}

/// `any` and `all` look at the lanes of one call. On a GPU that is one site, and not a warp.
template <class M>
TREFOIL_INLINE bool any(M mask) {
  return mask_bits(mask) != 0;
}

template <class M>
TREFOIL_INLINE bool all(M mask) {
  return mask_bits(mask) == (1U << width<M>)-1;
}

/// The integer as wide as T.
template <class T>
using IntegerLike = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

/// `mask ? a : b` for lanes of any size. The mask comes from comparing Int values. Both a and b are evaluated.
template <Lanes V>
TREFOIL_INLINE V select(Mask<width<V>> mask, V a, V b) {
  if constexpr (Scalar<V>) {
    return mask ? a : b;
  } else {
    return convert<IntegerLike<Element<V>>>(mask) < 0 ? a : b;
  }
}

template <class V>
TREFOIL_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
TREFOIL_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
TREFOIL_INLINE V reciprocal(V v) {
#if TREFOIL_GPU
  if constexpr (std::is_same_v<V, float>) return __fdividef(1, v);  // within 2 ulp, and without a slow path
#endif
  return Element<V>{1} / v;
}

template <class V>
TREFOIL_INLINE V square_root(V v) {
  if constexpr (Scalar<V>) {
    return sqrt(v);
  } else {
    for (int lane = 0; lane < width<V>; ++lane) v[lane] = std::sqrt(v[lane]);
    return v;
  }
}

/// The nearest integer, for |v| < 2^22: adding 1.5 * 2^23 leaves it in the low bits.
template <class V>
TREFOIL_INLINE Int<width<V>> nearest_integer(V v) {
  return bit_cast<Int<width<V>>>(v + 0x1.8p23F) - 0x4b400000;
}

/// The sum of the lanes, always in the same order.
template <class V>
TREFOIL_INLINE Element<V> lane_sum(V v) {
  if constexpr (Scalar<V>) {
    return v;
  } else {
    struct Halves {
      Simd<Element<V>, width<V> / 2> low, high;
    };
    const auto halves = bit_cast<Halves>(v);
    return lane_sum(halves.low + halves.high);
  }
}

}  // namespace trefoil::sdk
