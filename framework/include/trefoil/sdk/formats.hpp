// How N complex numbers of one site become words in memory.
//
// A format has the type `Real` that kernels compute in, the type `Word` that is stored, the count `words<N>`, and the
// functions `encode` and `decode`. Kernels reach these through a View.
#pragma once

#include "trefoil/core/types.hpp"
#include "trefoil/sdk/algebra.hpp"

namespace trefoil::sdk {

/// The numbers as they are: a real part, and then an imaginary one.
template <class T>
struct Floating {
  using Real = T;
  using Word = T;
  static constexpr Precision precision = sizeof(T) == sizeof(double) ? Precision::double_ : Precision::single;

  template <int N>
  static constexpr int words = 2 * N;

  template <int N, class W>
  TREFOIL_INLINE static Vec<W, N> decode(const W* words) {
    Vec<W, N> x;
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) x[i] = {words[2 * i], words[2 * i + 1]};
    return x;
  }

  /// As `decode`, but it may leave a common factor out, and multiply `weight` by it.
  template <int N, class W>
  TREFOIL_INLINE static Vec<W, N> decode(const W* words, W& /*weight*/) {
    return decode<N>(words);
  }

  template <int N, class R>
  TREFOIL_INLINE static void encode(R* words, const Vec<R, N>& x) {
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      words[2 * i] = x[i].re;
      words[2 * i + 1] = x[i].im;
    }
  }
};

/// 16-bit fixed point. A word holds a complex number: the real part is its low half, and the imaginary part is the
/// whole word over 2^16. The encoder allows for the low half when it rounds the high one, so decoding needs no mask.
/// With `Scaled`, one more word holds the largest magnitude as a float; otherwise magnitudes are at most 1.
template <bool Scaled>
struct Fixed {
  using Real = float;
  using Word = std::int32_t;
  static constexpr Precision precision = Precision::half;

  static constexpr float steps = 32767;

  template <int N>
  static constexpr int words = Scaled ? N + 1 : N;

  template <int N, class W>
  TREFOIL_INLINE static Vec<Simd<float, width<W>>, N> decode(const W* words) {
    auto unit = broadcast<Simd<float, width<W>>>(1);
    const auto x = decode<N>(words, unit);
    return unit * x;
  }

  template <int N, class W, class R>
  TREFOIL_INLINE static Vec<R, N> decode(const W* words, R& weight) {
    weight *= 1 / (steps * 0x1p16F);
    if constexpr (Scaled) weight *= bit_cast<R>(words[N]);
    Vec<R, N> x;
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) x[i] = {convert<float>(words[i] << 16), convert<float>(words[i])};
    return x;
  }

  template <int N, class R>
  TREFOIL_INLINE static void encode(Int<width<R>>* words, const Vec<R, N>& x) {
    using W = Int<width<R>>;
    R factor = broadcast<R>(steps);
    if constexpr (Scaled) {
      // As integers, magnitudes keep their order and NaN is the largest, so the scale carries a NaN on.
      // The floor keeps the decoder's unit a normal number.
      W largest = bit_cast<W>(broadcast<R>(0x1p-94F));
      TREFOIL_UNROLL
      for (int i = 0; i < N; ++i) {
        largest = max(largest, max(bit_cast<W>(x[i].re) & 0x7fffffff, bit_cast<W>(x[i].im) & 0x7fffffff));
      }
      words[N] = largest;
      factor *= reciprocal(bit_cast<R>(largest));
    }
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      const W low = nearest_integer(factor * x[i].re) & 0xffff;
      words[i] = (nearest_integer(factor * x[i].im - 0x1p-16F * convert<float>(low)) << 16) | low;
    }
  }
};

using Double = Floating<double>;
using Single = Floating<float>;
using Half = Fixed<true>;
using UnitHalf = Fixed<false>;

/// The sites per kernel call for fields of these formats.
template <class... Formats>
inline constexpr int lanes_for = (std::is_same_v<typename Formats::Real, double> || ...) ? lanes<double> : lanes<float>;

/// Calls `action` with a value of the format that fields of this precision have.
template <class Action>
decltype(auto) with_format(Precision precision, const Action& action) {
  if (precision == Precision::double_) return action(Double{});
  if (precision == Precision::single) return action(Single{});
  return action(Half{});
}

}  // namespace trefoil::sdk
