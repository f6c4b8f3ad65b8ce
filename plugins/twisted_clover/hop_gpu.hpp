// The hop on a GPU, where a thread has one flavour of one site. Its inner part has no branch to hold up the loads.
#pragma once

#include "hop.hpp"

namespace trefoil::twisted_clover {

template <class Format, int LinkSize, int Flavours>
struct Hop : HopFaces<Format, LinkSize, Flavours> {
  using Real = typename Format::Real;
  using Spinor = sdk::Spinor<Real>;
  using Site = sdk::Site<1>;
  using Point = sdk::Point<1>;

  /// sums[f] += H in, for the items from the first on and each term with its factor. With `InnerGhostsInX`, the inner
  /// part reads the halo in x, which is then no edge.
  template <bool InnerGhostsInX, int... D>
  TREFOIL_INLINE void add(Spinor* sums, Site site, int first_item, std::integer_sequence<int, D...> directions) const {
    const Point point = this->geometry.point(site, this->part);
    // Edges come first: after the inner hops, a compiler would hold those hops' loads in registers for them.
    if (this->has_edges &&
        sdk::any((((point.x[D] == this->edges[2 * D]) | (point.x[D] == this->edges[2 * D + 1])) | ...))) {
      ((this->template add_edge<D, +1>(sums, site, point, first_item),
        this->template add_edge<D, -1>(sums, site, point, first_item)),
       ...);
    }
    add_inner_hops<InnerGhostsInX>(sums, site, point, first_item, directions);
  }

  template <bool InnerGhostsInX, int... D>
  TREFOIL_INLINE void add_inner_hops(Spinor* sums, Site site, const Point& point, int first_item,
                                     std::integer_sequence<int, D...> /*directions*/) const {
    ((add_inner<D, +1, (InnerGhostsInX && D == 0)>(sums, site, point, first_item),
      add_inner<D, -1, (InnerGhostsInX && D == 0)>(sums, site, point, first_item)),
     ...);
  }

  template <int Direction, int Step, bool WithGhosts>
  TREFOIL_INLINE void add_inner(Spinor* sums, Site site, const Point& point, int first_item) const {
    const Real factor = this->factors[face_of(Direction, Step)];
    const Real face_weight = this->inner_weights[face_of(Direction, Step)];
    const bool leaves = this->geometry.leaves(point, Direction, Step);
    const Real weight = sdk::select(leaves, sdk::broadcast<Real>(face_weight), sdk::broadcast<Real>(factor));
    TREFOIL_UNROLL
    for (int f = 0; f < Hop::held; ++f) {
      add_weighted<Direction, Step, WithGhosts>(sums[f], site, point, first_item + f, weight);
      if constexpr (Step < 0) sums[f] = settled(sums[f]);
    }
  }

  template <int Direction, int Step, bool WithGhosts>
  TREFOIL_INLINE void add_weighted(Spinor& sum, Site site, const Point& point, int item, const Real& weight) const {
    Real scaled = weight;
    HalfSpinor<Real> h = this->template from_neighbour<Direction, Step>(site, point, item, scaled);
    if constexpr (WithGhosts) {
      const bool leaves = this->geometry.leaves(point, Direction, Step);
      scaled = sdk::select(leaves, weight, scaled);
      // Once for both steps.
      const HalfSpinor<Real> ghost = this->ghosts.template load_either<Direction>(this->geometry, point, item);
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i)
        h[i] = {sdk::select(leaves, ghost[i].re, h[i].re), sdk::select(leaves, ghost[i].im, h[i].im)};
    }
    this->template add_arrival<Direction, Step>(sum, site, scaled, h);
  }
};

}  // namespace trefoil::twisted_clover
