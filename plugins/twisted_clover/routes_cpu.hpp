// Where a CPU finds the neighbours of a packet. Worked out at each use, they would cost as much as two of its hops.
#pragma once

#include "trefoil/field/stencil_plan.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::twisted_clover {

/// From the sites of one packet through one face.
template <int L>
struct Route {
  int first;              ///< The neighbour of the first lane.
  std::uint16_t leaving;  ///< Bit n is set if the step from lane n leaves the local lattice.
  bool whole;             ///< Whether the neighbours are one tile, in its order.

  TREFOIL_INLINE bool all_leave() const { return leaving == (1U << L) - 1; }
  TREFOIL_INLINE sdk::Mask<L> leaves() const { return (leaving & (1 << sdk::lane_numbers<L>())) != 0; }
};

/// For the packets of one part.
template <int L>
struct Routes {
  /// How many packets before their use the tables are prefetched.
  static constexpr std::ptrdiff_t ahead = 4;

  Route<L>* routes;
  sdk::Int<L>* indices;  ///< Of all neighbours. Sorted by face, those of whole tiles never enter the cache.
  std::size_t packets;

  TREFOIL_INLINE Route<L>& route(sdk::Site<L> site, int face) const { return routes[packet(site) * face_count + face]; }
  TREFOIL_INLINE sdk::Int<L>& neighbours(sdk::Site<L> site, int face) const {
    return indices[face * packets + packet(site)];
  }
  TREFOIL_INLINE static std::size_t packet(sdk::Site<L> site) { return static_cast<unsigned>(site.index) / L; }

  TREFOIL_INLINE void prefetch(sdk::Site<L> site) const { __builtin_prefetch(&route(site, 0) + ahead * face_count); }

  /// The words of the neighbours. Unless they are one tile, they are assembled in `spare`.
  template <class Word, int Words>
  TREFOIL_INLINE const sdk::Simd<Word, L>* read(sdk::Tiles<Word, Words> tiles, sdk::Site<L> site, int face,
                                                sdk::Simd<Word, L>* spare) const {
    const Route<L>& way = route(site, face);
    if (way.whole) return reinterpret_cast<const sdk::Simd<Word, L>*>(tiles.tile_of(way.first));
    __builtin_prefetch(&neighbours(site, face) + ahead);
    tiles.assemble(spare, neighbours(site, face), tiles);
    return spare;
  }
};

/// Its items are the faces.
template <int L>
struct FindRoutes {
  static constexpr int lanes = L;
  static constexpr bool items_share_data = true;

  sdk::Geometry geometry;
  int part;
  Routes<L> to;

  TREFOIL_INLINE void operator()(sdk::Site<L> site, int face) const {
    const int d = face / 2;
    const int step = face == face_of(d, +1) ? +1 : -1;
    const sdk::Point<L> point = geometry.point(site, part);
    const sdk::Int<L> indices = geometry.place(geometry.neighbour(point, d, step)).indices;
    to.neighbours(site, face) = indices;
    to.route(site, face) = {indices[0], static_cast<std::uint16_t>(sdk::mask_bits(geometry.leaves(point, d, step))),
                            sdk::all(indices == (indices[0] & -L) + sdk::lane_numbers<L>())};
  }
};

/// The routes of both parts. They are found at their first use, which `check` never reaches.
template <int L>
class RouteTables {
 public:
  explicit RouteTables(const Space& space) : space_(space) {
    for (int part = 0; part < 2; ++part) {
      routes_[part] = Buffer(space.backend, packets(part) * face_count * sizeof(Route<L>));
      indices_[part] = Buffer(space.backend, packets(part) * face_count * sizeof(sdk::Int<L>));
    }
  }

  Routes<L> of(int part) {
    const Routes<L> routes{routes_[part].template as<Route<L>>(), indices_[part].template as<sdk::Int<L>>(),
                           packets(part)};
    if (!std::exchange(found_[part], true)) {
      sdk::for_each(*space_.backend, {space_.lattice->sites_in(part)}, face_count,
                    FindRoutes<L>{sdk::Geometry(*space_.lattice), part, routes});
    }
    return routes;
  }

 private:
  std::size_t packets(int part) const { return sdk::packets_of<L>(space_.lattice->sites_in(part)); }

  Space space_;
  std::array<Buffer, 2> routes_, indices_;
  std::array<bool, 2> found_ = {};
};

}  // namespace trefoil::twisted_clover
