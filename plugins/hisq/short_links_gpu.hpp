// The links of a HISQ hop in half precision on a GPU, which is bound by reading them.
#pragma once

#include "trefoil/sdk/formats.hpp"

namespace trefoil::hisq {

/// As sdk::UnitHalf, less one word: the first six numbers, which are the long link, have 13 bits a real. At its weight
/// of 1/24 they are still finer than the fat link. The sixth is spread over the three lowest bits of the other five's
/// reals. The encoder allows for those bits when it rounds, so decoding needs no mask.
struct ShortLinks {
  using Real = float;
  using Word = std::int32_t;

  static constexpr int hosts = 5;
  static constexpr Word spare_bits = 0x00070007;

  template <int N>
  static constexpr int words = N - 1;

  template <int N>
  TREFOIL_INLINE static sdk::Vec<float, N> decode(const Word* stored) {
    Word whole[N] = {};
    TREFOIL_UNROLL
    for (int i = 0; i < N - 1; ++i) {
      whole[i < hosts ? i : i + 1] = stored[i];
      if (i < hosts) whole[hosts] |= (stored[i] & spare_bits) << (3 * i + 1);
    }
    return sdk::UnitHalf::decode<N>(whole);
  }

  template <int N>
  TREFOIL_INLINE static void encode(Word* stored, const sdk::Vec<float, N>& x) {
    Word whole[N];
    sdk::UnitHalf::encode(whole, x);
    TREFOIL_UNROLL
    for (int i = 0; i < hosts; ++i) {
      const Word bits = whole[hosts] >> (3 * i + 1) & spare_bits;
      const Word low = nearest_with(bits & 7, sdk::UnitHalf::steps * x[i].re) & 0xffff;
      stored[i] = nearest_with(bits >> 16, sdk::UnitHalf::steps * x[i].im - 0x1p-16F * low) << 16 | low;
    }
    TREFOIL_UNROLL
    for (int i = hosts; i < N - 1; ++i) stored[i] = whole[i + 1];
  }

  /// The nearest 16-bit integer that ends in these three bits.
  TREFOIL_INLINE static Word nearest_with(Word bits, float value) {
    return 8 * sdk::max(-4096, sdk::min(4095, sdk::nearest_integer((value - bits) / 8))) + bits;
  }
};

}  // namespace trefoil::hisq
