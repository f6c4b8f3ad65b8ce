// A kernel's access to a field, or to any other array over sites.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "trefoil/field/field.hpp"
#include "trefoil/sdk/formats.hpp"
#include "trefoil/sdk/tile.hpp"

namespace trefoil::sdk {

/// Each site has `groups` groups of N complex numbers; a group is read and written whole. A view owns nothing, and
/// checks no bounds. Its `data` is in the backend's memory, so only kernels may load and store.
template <class Format, int N>
struct View {
  using Real = typename Format::Real;
  using Word = typename Format::Word;
  static constexpr int words = Format::template words<N>;
  static constexpr std::size_t tile_words = std::size_t{words} * tile_sites<Word>;

  Word* data = nullptr;
  int groups = 1;

  /// The memory for so many sites, rounded up to whole tiles.
  static constexpr std::size_t bytes(int sites, int groups) {
    return (std::size_t{0} + sites + tile_sites<Word> - 1) / tile_sites<Word> * groups * tile_words * sizeof(Word);
  }

  /// One group, decoded to `Real`. `place` is a Site or Scattered. The hint changes only the speed.
  template <Reuse Hint = Reuse::often, template <int> class Place, int L>
  TREFOIL_INLINE Vec<Simd<Real, L>, N> load(Place<L> place, int group = 0) const {
    Simd<Word, L> stored[words];
    tiles(group).template read<Hint>(stored, place);
    return Format::template decode<N>(stored);
  }

  /// The same up to a factor, by which it multiplies `weight`. That spares half precision a product for each number.
  template <Reuse Hint, template <int> class Place, int L>
  TREFOIL_INLINE Vec<Simd<Real, L>, N> load_unscaled(Place<L> place, int group, Simd<Real, L>& weight) const {
    Simd<Word, L> stored[words];
    tiles(group).template read<Hint>(stored, place);
    return Format::template decode<N>(stored, weight);
  }

  /// As `load`, but without a copy where the tile already has the form of a Vec. Bind the result to `const auto&`.
  template <Reuse Hint, int L>
  TREFOIL_INLINE decltype(auto) borrow(Site<L> site, int group = 0) const {
#if !TREFOIL_GPU
    if constexpr (std::is_same_v<Word, Real> && L == tile_sites<Word>) {
      const Word* tile = tiles(group).tile_of(site.index);
      tiles(group).template prefetch_after<Hint>(tile);
      return *reinterpret_cast<const Vec<Simd<Real, L>, N>*>(tile);
    } else
#endif
    {
      return load<Hint>(site, group);
    }
  }

#if !TREFOIL_GPU
  /// The same for any sites, in single or double. Unless they are one tile, the result is `spare`.
  template <Reuse Hint, int L>
  TREFOIL_INLINE const Vec<Simd<Word, L>, N>& borrow(Scattered<L> place, int group,
                                                     Vec<Simd<Real, L>, N>& spare) const {
    const Word* tile = tiles(group).template locate<Hint>(place, &spare[0].re);
    return *reinterpret_cast<const Vec<Simd<Real, L>, N>*>(tile);
  }
#endif

  /// Rounds x to the format, and writes all lanes of one group.
  template <int L>
  TREFOIL_INLINE void store(Site<L> site, const Vec<Simd<Real, L>, N>& x, int group = 0) const {
    Simd<Word, L> stored[words];
    Format::encode(stored, x);
    tiles(group).write(site, stored);
  }

  /// Asks a CPU for the sites after these, ahead of a store.
  template <int L>
  TREFOIL_INLINE void prefetch([[maybe_unused]] Site<L> site, [[maybe_unused]] int group) const {
#if !TREFOIL_GPU
    tiles(group).template prefetch_after<Reuse::later>(tiles(group).tile_of(site.index));
#endif
  }

  TREFOIL_INLINE Tiles<Word, words> tiles(int group) const { return {data + group * tile_words, groups * tile_words}; }
};

/// A field's components come in groups of 12 if they can, and otherwise in groups of 4, the last padded with zeros.
/// In half precision each group has its own scale.
constexpr int group_size(int components) { return components % 12 == 0 ? 12 : 4; }
constexpr int group_count(int components) { return (components - 1) / group_size(components) + 1; }

/// Calls `action` with an empty View of the type that fields of this space have.
template <class Action>
decltype(auto) with_layout(const Space& space, const Action& action) {
  return with_format(space.precision, [&]<class Format>(Format) {
    return group_size(space.components) == 12 ? action(View<Format, 12>{}) : action(View<Format, 4>{});
  });
}

/// One part of a field. N is its group size; in double, any divisor of the padded count will do, such as 9 for links.
/// Throws std::invalid_argument if the format or N does not fit the field.
template <class Format, int N>
View<Format, N> view(const Field& field, int part) {
  const Space& space = field.space();
  const int padded = group_size(space.components) * group_count(space.components);
  const bool fits = std::is_same_v<Format, Double> ? padded % N == 0 : N == group_size(space.components);
  if (space.precision != Format::precision || !fits) {
    throw std::invalid_argument("a kernel's view does not match its field of " + to_string(space));
  }
  return {field.storage(part).as<typename Format::Word>(), padded / N};
}

/// The most fields that one launch takes, since their addresses travel as kernel arguments.
inline constexpr int batch_limit = 16;

/// The fields of a batch that one launch takes.
struct Chunk {
  int first;
  int count;
};

/// Calls `action(Chunk)` for consecutive runs of at most `batch_limit` fields.
template <class Action>
void for_each_chunk(std::size_t fields, const Action& action) {
  for (int first = 0; first < static_cast<int>(fields); first += batch_limit) {
    action(Chunk{first, std::min(int{batch_limit}, static_cast<int>(fields) - first)});
  }
}

/// One part of each field of a chunk. Its index counts from the chunk's first field.
template <class Format, int N>
struct BatchView {
  BatchView() = default;
  BatchView(Fields fields, Chunk chunk, int part) {
    for (int i = 0; i < chunk.count; ++i) {
      const View<Format, N> one = view<Format, N>(fields[chunk.first + i], part);
      data[i] = one.data;
      groups = one.groups;
    }
  }

  TREFOIL_INLINE View<Format, N> operator[](int field) const { return {data[field], groups}; }

  typename Format::Word* data[batch_limit] = {};
  int groups = 0;
};

}  // namespace trefoil::sdk
