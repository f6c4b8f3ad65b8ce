// What keeps a processor's arithmetic busy: the order of its loads, and prefetches that are spread between them.
#pragma once

#include "trefoil/sdk/view.hpp"

namespace trefoil::twisted_clover {

/// The same value. An x86 processor has it in registers here, in the order of these calls. Left alone, a compiler reads
/// a number again for each use, and finishes one sum before it starts the next.
template <class R>
TREFOIL_INLINE sdk::Cx<R> in_registers(const sdk::Cx<R>& z) {
  R re = z.re;
  R im = z.im;
#if defined(__SSE2__)
  asm volatile("" : "+v"(re), "+v"(im));
#endif
  return {re, im};
}

/// Memory that the next packet will read. It is fetched a share at a time, because a burst of prefetches takes all the
/// buffers of the first cache, and the loads behind it wait.
template <int Bytes>
struct Upcoming {
  static constexpr int line = 64;
  static constexpr int lines = (Bytes + line - 1) / line;

  const char* start;

  TREFOIL_INLINE void fetch(int share, int shares) const {
    TREFOIL_UNROLL
    for (int n = 0; n < lines; ++n) {
      if (n * shares / lines == share) __builtin_prefetch(start + std::ptrdiff_t{n} * line);
    }
  }

  /// The first or the second of two equal parts.
  TREFOIL_INLINE Upcoming<Bytes / 2> part(int which) const { return {start + std::ptrdiff_t{which} * (Bytes / 2)}; }
};

/// The tile after that of a site.
template <class Word, int Words>
TREFOIL_INLINE Upcoming<Words * TREFOIL_VECTOR_BYTES> tile_after(sdk::Tiles<Word, Words> tiles, int index) {
  return {reinterpret_cast<const char*>(tiles.tile_of(index) + tiles.stride)};
}

}  // namespace trefoil::twisted_clover
