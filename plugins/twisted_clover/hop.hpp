// The hopping term H, and the links as it stores them.
#pragma once

#include "open_slices.hpp"
#include "packed.hpp"
#include "trefoil/sdk/spinor.hpp"
#include "trefoil/sdk/stencil.hpp"
#include "trefoil/sdk/su3.hpp"

namespace trefoil::twisted_clover {

using sdk::Cx;
using sdk::HalfSpinor;
using sdk::Reuse;

/// The first `LinkSize` complex numbers, 6 or 9, of the links at the sites of one part. A GPU stores each link once. A
/// CPU also keeps a site's backward links beside its forward ones, so that a hop reads them all as one stream.
template <class Format, int LinkSize>
struct StoredLinks {
  using View = sdk::View<LinkFormat<Format, LinkSize>, LinkSize>;
  using R = sdk::Simd<typename Format::Real, sdk::lanes_for<Format>>;
  static constexpr bool has_backward = !sdk::on_gpu;
  static constexpr int groups = has_backward ? face_count : dimensions;

  static constexpr int group(int direction, int step) { return has_backward ? face_of(direction, step) : direction; }

  typename View::Word* data;

  TREFOIL_INLINE View view() const { return {data, groups}; }

  /// U h, or U^dagger h
  template <Adjoint Dagger, class Place>
  TREFOIL_STAGE HalfSpinor<R> rotated(Place site, int link, const HalfSpinor<R>& h) const {
    return sdk::rotate<Dagger>(complete(view().template load<Reuse::once>(site, link)), h);
  }
};

/// Its items are the groups of StoredLinks. It sums |U|^2.
template <class Format, int LinkSize>
struct StoreLinks {
  using Links = StoredLinks<Format, LinkSize>;
  static constexpr int lanes = sdk::lanes_for<sdk::Double>;
  static constexpr bool items_share_data = true;

  sdk::Geometry geometry;
  int part;
  sdk::View<sdk::Double, 9> here, there;
  Links to;
  OpenSlices open;

  TREFOIL_INLINE sdk::Term<lanes> operator()(sdk::Site<lanes> site, int group) const {
    const int d = Links::has_backward ? group / 2 : group;
    const auto link = group == Links::group(d, +1)
                          ? here.load(site, d)
                          : there.load(geometry.place(geometry.neighbour(geometry.point(site, part), d, -1)), d);
    const int step = d != time_direction ? 0 : group == Links::group(d, +1) ? +1 : -1;
    const auto inside = sdk::min(open.depth(site, part), open.depth(site, part, step)) > 0;
    const auto kept = select(inside, sdk::slice<LinkSize>(link, 0), sdk::zero<sdk::Simd<double, lanes>, LinkSize>());
    to.view().store(site, sdk::convert<typename Format::Real>(kept), group);
    return norm2(link);
  }
};

/// Of the neighbours in a direction.
constexpr Reuse reuse(int direction) { return direction < 2 ? Reuse::often : Reuse::later; }

/// What a site sends along a link: its projected spinor, rotated first if the link is its own.
/// An item is one flavour of one source.
template <class Format, int LinkSize, int Flavours>
struct WilsonCarrier {
  using Links = StoredLinks<Format, LinkSize>;
  using Real = typename Format::Real;
  using R = typename Links::R;

  sdk::BatchView<Format, 12> in;
  Links links;  ///< On the sites of `in`.
  Real sign;    ///< +1 for H and -1 for its adjoint.

  template <int Direction, int Step, class Place>
  TREFOIL_INLINE HalfSpinor<R> carry(Place site, int item) const {
    R weight = sdk::broadcast<R>(1);
    const HalfSpinor<R> h = unscaled<Direction, Step>(site, item, weight);
    return weight * h;
  }

  /// This and `projected` leave a factor out, and multiply `weight` by it.
  template <int Direction, int Step, class Place>
  TREFOIL_INLINE HalfSpinor<R> unscaled(Place site, int item, R& weight) const {
    if constexpr (Step < 0) {
      return projected<Direction>(site, item, -sign, weight);
    } else {
      const int link = Links::group(Direction, +1);
      return links.template rotated<Adjoint::yes>(site, link, projected<Direction>(site, item, sign, weight));
    }
  }

  template <int Direction, class Place>
  TREFOIL_STAGE HalfSpinor<R> projected(Place site, unsigned item, Real s, R& weight) const {
    return sdk::project<Direction>(
        spinors(item).template load_unscaled<reuse(Direction)>(site, item % Flavours, weight), sdk::broadcast<R>(s));
  }

  TREFOIL_INLINE sdk::View<Format, 12> spinors(unsigned item) const { return {in.data[item / Flavours], Flavours}; }
};

/// The hop comes in two parts. The inner one takes all neighbours from this rank, and gives a hop through a face that
/// face's `inner_weights`; it is in hop_cpu.hpp and hop_gpu.hpp. The edges are the faces with a halo or a complex
/// phase. Their inner weight is zero, and they are added on their own.
template <class Format, int LinkSize, int Flavours>
struct HopFaces {
  using Links = StoredLinks<Format, LinkSize>;
  using Real = typename Format::Real;
  using R = typename Links::R;
  using Spinor = sdk::Spinor<R>;
  using Site = sdk::Site<sdk::lanes_for<Format>>;
  using Point = sdk::Point<sdk::lanes_for<Format>>;

  /// The flavours that one call works on. A GPU gives each flavour of a site a thread of its own: with both, a thread
  /// would need so many registers that too few loads are in flight.
  static constexpr int held = sdk::on_gpu ? 1 : Flavours;

  sdk::Geometry geometry;
  int part;
  WilsonCarrier<Format, LinkSize, Flavours> carrier;
  sdk::Ghosts<Format, 6> ghosts;
  Links links;  ///< On the sites of `part`.
  Real factors[face_count];
  Cx<Real> phases[face_count];  ///< For a hop that leaves this rank's sites through each face.
  Real inner_weights[face_count];
  int edges[face_count];  ///< The coordinate of each face that is an edge, and otherwise -1.
  bool has_edges;

  template <int Direction, int Step>
  TREFOIL_INLINE void add_edge(Spinor* sums, Site site, const Point& point, int first_item) const {
    const Real factor = factors[face_of(Direction, Step)];
    const auto leaves = point.x[Direction] == edges[face_of(Direction, Step)];
    if (!sdk::any(leaves)) return;
    const Cx<Real> phase = phases[face_of(Direction, Step)];
    const R weight = sdk::select(leaves, sdk::broadcast<R>(factor * (phase.im == 0 ? phase.re : 1)), R{});
    TREFOIL_UNROLL
    for (int f = 0; f < held; ++f) {
      const int item = first_item + f;
      R scaled = weight;
      HalfSpinor<R> h = ghosts.has(Direction) ? ghosts.template load<Direction, Step>(geometry, point, item)
                                              : from_neighbour<Direction, Step>(site, point, item, scaled);
      if (phase.im != 0) turn(h, phase);
      add_arrival<Direction, Step>(sums[f], site, scaled, h);
    }
  }

  /// What the carrier brings from a neighbour on this rank, up to a factor that goes into `weight`.
  template <int Direction, int Step>
  TREFOIL_INLINE HalfSpinor<R> from_neighbour(Site site, const Point& point, int item, R& weight) const {
    const auto neighbour = geometry.place(geometry.neighbour(point, Direction, Step));
    if constexpr (Step < 0 && Links::has_backward) {
      return links.template rotated<Adjoint::yes>(
          site, Links::group(Direction, -1),
          carrier.template projected<Direction>(neighbour, item, carrier.sign, weight));
    } else {
      return carrier.template unscaled<Direction, -Step>(neighbour, item, weight);
    }
  }

  /// sum += weight (1 -+ gamma) U h, where a backward hop has had its link applied already.
  template <int Direction, int Step>
  TREFOIL_INLINE void add_arrival(Spinor& sum, Site site, R weight, const HalfSpinor<R>& h) const {
    const R s = sdk::broadcast<R>(-Step * carrier.sign);
    if constexpr (Step > 0) {
      const int link = Links::group(Direction, +1);
      sdk::add_expanded<Direction>(sum, weight, links.template rotated<Adjoint::no>(site, link, h), s);
    } else {
      sdk::add_expanded<Direction>(sum, weight, h, s);
    }
  }

  TREFOIL_STAGE static void turn(HalfSpinor<R>& h, Cx<Real> phase) { h = sdk::broadcast<R>(phase) * h; }
};

}  // namespace trefoil::twisted_clover
