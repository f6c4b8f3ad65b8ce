// A format for GPUs that spends no bits on exponents, for kernels that are bound by reading their links. It holds no
// NaN.
#pragma once

#include <cstdint>

#include "trefoil/sdk/formats.hpp"

namespace trefoil::sdk {

/// Fixed point, one byte shorter than `Real`: 24 or 56 bits, which is as fine as `Real` is near 1. Of four numbers, the
/// last one's low word is spread over the lowest bytes of the others'. The encoder allows for that byte when it rounds,
/// so decoding needs no mask. If N is odd, the last two numbers have whole words. The high words of double follow the
/// low ones.
///
/// With `Scaled`, one more word holds the largest magnitude; otherwise magnitudes are below `range`.
template <class T, bool Scaled>
struct Packed {
  using Real = T;
  using Word = std::int32_t;
  static constexpr bool wide = sizeof(T) == sizeof(double);
  using Integer = std::conditional_t<wide, std::int64_t, std::int32_t>;

  static constexpr T range = wide ? 2 : 1.001F;
  static constexpr T unit = range / (wide ? 0x1p63 : 0x1p31);

  template <int N>
  static constexpr int low_words = (3 * N + 1) / 2;

  template <int N>
  static constexpr int words = low_words<N> + (wide ? 2 * N : 0) + (Scaled ? 1 : 0);

  template <int N>
  TREFOIL_INLINE static Vec<T, N> decode(const Word* stored) {
    const T factor = Scaled ? unit * bit_cast<float>(stored[words<N> - 1]) : unit;
    Vec<T, N> x;
    TREFOIL_UNROLL
    for (int i = 0; i < 2 * N; ++i) {
      const Word* three = stored + i / 4 * 3;
      const Word low = i % 4 < 3 ? three[i % 4] : (three[0] & 0xff) << 8 | (three[1] & 0xff) << 16 | three[2] << 24;
      Integer number = low;
      if constexpr (wide) number = Integer{stored[low_words<N> + i]} << 32 | static_cast<std::uint32_t>(low);
      (i % 2 == 0 ? x[i / 2].re : x[i / 2].im) = factor * static_cast<T>(number);
    }
    return x;
  }

  template <int N>
  TREFOIL_INLINE static void encode(Word* stored, const Vec<T, N>& x) {
    double step = unit;
    if constexpr (Scaled) {
      Word half[Half::words<N>];
      Half::encode(half, x);
      stored[words<N> - 1] = half[N];  // The same scale.
      step = unit * bit_cast<float>(stored[words<N> - 1]);
    }
    TREFOIL_UNROLL
    for (int first = 0; first < 2 * N; first += 4) {
      Integer last = 0;
      TREFOIL_UNROLL
      for (int k = 3; k >= 0; --k) {
        const int i = first + k;
        if (i >= 2 * N) continue;
        const Integer byte = k < 3 ? last >> (8 * k + 8) & 0xff : 0;
        const auto exact = static_cast<Integer>((i % 2 == 0 ? x[i / 2].re : x[i / 2].im) / step);
        const Integer number = ((exact - byte + 0x80) & ~Integer{0xff}) | byte;
        if (k == 3) last = number;
        if (k < 3) stored[first / 4 * 3 + k] = static_cast<Word>(number);
        if constexpr (wide) stored[low_words<N> + i] = static_cast<Word>(number >> 32);
      }
    }
  }
};

}  // namespace trefoil::sdk
