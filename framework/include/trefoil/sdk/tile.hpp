// Moving the words of a site between registers and its tile.
//
// A tile interleaves `tile_sites` sites so that neighbouring lanes or threads touch neighbouring addresses. On a CPU it
// is [word][site]. On a GPU it is [16-byte chunk][site], followed by [word][site] for the words that fill no chunk.
#pragma once

#include <cstddef>

#include "trefoil/sdk/site.hpp"

namespace trefoil::sdk {

/// How data is reused, which decides what is prefetched and what leaves the caches first. It never changes a result.
enum class Reuse {
  often,  ///< Nearby sites read it too.
  later,  ///< It is read again, but only after the nearest caches have lost it.
  once    ///< This launch reads it once, like a link.
};

/// Arrays of tiles with `Words` words a site, `stride` words apart.
template <class Word, int Words>
struct Tiles {
  static constexpr int sites = tile_sites<Word>;

  Word* first;
  std::size_t stride;

  TREFOIL_INLINE Word* tile_of(unsigned index) const { return first + index / sites * stride; }

#if TREFOIL_GPU
  static constexpr int chunk_words = sizeof(int4) / sizeof(Word);
  static constexpr int chunked = Words - Words % chunk_words;

  template <Reuse Hint, class T>
  TREFOIL_INLINE static T fetch(const void* row, unsigned lane) {
    const T* address = static_cast<const T*>(row) + lane;
    return Hint == Reuse::once ? vendor::load_once(address) : *address;
  }

  template <Reuse Hint>
  TREFOIL_INLINE void read(Word* words, Site<1> site) const {
    const Word* tile = tile_of(site.index);
    const unsigned lane = static_cast<unsigned>(site.index) % sites;
    TREFOIL_UNROLL
    for (int w = 0; w < chunked; w += chunk_words) {
      const int4 chunk = fetch<Hint, int4>(tile + w * sites, lane);
      if constexpr (std::is_same_v<Word, double>) {
        words[w] = __hiloint2double(chunk.y, chunk.x);
        words[w + 1] = __hiloint2double(chunk.w, chunk.z);
      } else {
        words[w] = bit_cast<Word>(chunk.x);
        words[w + 1] = bit_cast<Word>(chunk.y);
        words[w + 2] = bit_cast<Word>(chunk.z);
        words[w + 3] = bit_cast<Word>(chunk.w);
      }
    }
    if constexpr (chunked < Words) {
      TREFOIL_UNROLL
      for (int w = chunked; w < Words; ++w) words[w] = bit_cast<Word>(fetch<Hint, int>(tile + w * sites, lane));
    }
  }

  TREFOIL_INLINE void write(Site<1> site, const Word* words) const {
    struct alignas(sizeof(int4)) Chunk {
      Word words[chunk_words];
    };
    Word* tile = tile_of(site.index);
    const unsigned lane = static_cast<unsigned>(site.index) % sites;
    TREFOIL_UNROLL
    for (int w = 0; w < chunked; w += chunk_words) {
      Chunk chunk;
      TREFOIL_UNROLL
      for (int i = 0; i < chunk_words; ++i) chunk.words[i] = words[w + i];
      reinterpret_cast<Chunk*>(tile + w * sites)[lane] = chunk;
    }
    TREFOIL_UNROLL
    for (int w = chunked; w < Words; ++w) tile[w * sites + lane] = words[w];
  }
#else
  using Row = Simd<Word, sites>;

  template <class W>
  TREFOIL_INLINE static void read_rows(W* words, const Word* from) {
    TREFOIL_UNROLL
    for (int w = 0; w < Words; ++w) words[w] = *reinterpret_cast<const W*>(from + w * sites);
  }

  /// A stencil walks more streams than a processor's own prefetcher follows.
  template <Reuse Hint>
  TREFOIL_INLINE void prefetch_after(const Word* tile) const {
    constexpr int line_words = 64 / sizeof(Word);
    TREFOIL_UNROLL
    for (int w = 0; Hint != Reuse::often && w < Words * sites; w += line_words) {
      __builtin_prefetch(tile + stride + w);
    }
  }

  template <Reuse Hint, int L>
  TREFOIL_INLINE void read(Simd<Word, L>* words, Site<L> site) const {
    prefetch_after<Hint>(tile_of(site.index));
    read_rows(words, tile_of(site.index) + (L == sites ? 0 : site.index % sites));
  }

  /// Most neighbours are a whole tile, which stays where it is. The rest are assembled in `spare`.
  template <Reuse Hint>
  TREFOIL_INLINE const Word* locate(Scattered<sites> place, Row* spare) const {
    const int lead = place.indices[0] & -sites;
    prefetch_after<Hint>(tile_of(lead));
    if (all(place.indices == lead + lane_numbers<sites>())) return tile_of(lead);
    assemble(spare, place.indices, *this);
    return reinterpret_cast<const Word*>(spare);
  }

  template <Reuse Hint, int L>
  TREFOIL_INLINE void read(Row* words, Scattered<L> place) const requires(L == sites) {
    Row spare[Words];
    read_rows(words, locate<Hint>(place, spare));
  }

  template <int L>
  TREFOIL_INLINE void write(Site<L> site, const Simd<Word, L>* words) const {
    Word* to = tile_of(site.index) + (L == sites ? 0 : site.index % sites);
    TREFOIL_UNROLL
    for (int w = 0; w < Words; ++w) *reinterpret_cast<Simd<Word, L>*>(to + w * sites) = words[w];
  }

  /// At most one pass of permutations for each tile that holds some of the sites: usually one or two.
  TREFOIL_NOINLINE static void assemble(Row* rows, Int<sites> indices, Tiles from) {
#if defined(__clang__) || TREFOIL_VECTOR_BYTES < 32  // no variable permutation
    for (int lane = 0; lane < sites; ++lane) {
      const Word* site = from.tile_of(indices[lane]) + indices[lane] % sites;
      for (int w = 0; w < Words; ++w) rows[w][lane] = site[w * sites];
    }
#else
    const Int<sites> starts = indices & -sites;
    const Mask<sites> in_last = starts == starts[sites - 1];
    const auto order = convert<IntegerLike<Word>>(indices);
    if (all(in_last | (starts == starts[0]))) {
      const Row* lead = reinterpret_cast<const Row*>(from.tile_of(starts[0]));
      const Row* last = reinterpret_cast<const Row*>(from.tile_of(starts[sites - 1]));
      if constexpr (TREFOIL_VECTOR_BYTES == 64) {  // AVX-512 permutes two tiles at once.
        const auto choice = convert<IntegerLike<Word>>((indices - starts) + (in_last & sites));
        TREFOIL_UNROLL
        for (int w = 0; w < Words; ++w) rows[w] = __builtin_shuffle(lead[w], last[w], choice);
        return;
      } else if (all(((lane_numbers<sites>() - indices + indices[0]) & (sites - 1)) == 0)) {
        // In a rotation no two sites have the same lane, so the tiles merge before one permutation.
        const Mask<sites> from_last = __builtin_shuffle(in_last, lane_numbers<sites>() - indices[0]);
        TREFOIL_UNROLL
        for (int w = 0; w < Words; ++w) rows[w] = __builtin_shuffle(select(from_last, last[w], lead[w]), order);
        return;
      }
    }
    const auto pass = [&](int lane, auto merge) {
      const Mask<sites> here = (indices & -sites) == (indices[lane] & -sites);
      const Row* tile = reinterpret_cast<const Row*>(from.tile_of(indices[lane]));
      TREFOIL_UNROLL
      for (int w = 0; w < Words; ++w) {
        const Row permuted = __builtin_shuffle(tile[w], order);
        rows[w] = merge ? select(here, permuted, rows[w]) : permuted;
      }
      keep_in_memory(*rows);  // or GCC keeps a second copy for the next pass
      return mask_bits(here);
    };
    for (unsigned done = pass(0, std::false_type{}); done != (1U << sites) - 1;) {
      done |= pass(__builtin_ctz(~done), std::true_type{});
    }
#endif
  }
#endif

  template <Reuse Hint>
  TREFOIL_INLINE void read(Word* words, Scattered<1> place) const {
    read<Hint>(words, Site<1>{place.indices});
  }
};

}  // namespace trefoil::sdk
