// The kernel of a Pass on a GPU, in double or without a hop.
#pragma once

#include "pass_data.hpp"

namespace trefoil::moebius {

/// out = a (factor H in + on_x x) + b previous, or the same with `after` in the place of H.
/// An item is source Ls + s. A thread has no other slice's hop, so a pass with `after` takes two launches.
template <class Format, bool Halos>
struct HopOnSlice : PassData<Format> {
  using Data = PassData<Format>;
  static constexpr bool can_hop = std::is_same_v<Format, sdk::Double>;
  static constexpr int gpu_registers = can_hop ? 255 : 64;

  /// sum += (1 -+ gamma) U psi for one slice, from this rank or another.
  template <int Face>
  TREFOIL_INLINE void add_face(typename Data::Spinor& sum, sdk::Site<1> site, const sdk::Point<1>& point,
                               int item) const {
    constexpr int d = Face / 2;
    constexpr int step = 1 - 2 * (Face % 2);
    const sdk::Geometry& lattice = this->geometry;
    auto h = this->carrier.template carry<d, -step>(lattice.place(lattice.neighbour(point, d, step)), item);
    if (Halos && this->ghosts.has(d) && lattice.leaves(point, d, step))
      h = this->ghosts.template load<d, step>(lattice, point, item);
    sdk::add_expanded<d, typename Data::R>(sum, 1, sdk::rotate(this->links.load(site, Face), h),
                                           -step * this->carrier.sign);
    sum = settled(sum);
  }

  template <int... Faces>
  TREFOIL_INLINE void add_hops(typename Data::Spinor& r, sdk::Site<1> site, int item,
                               std::integer_sequence<int, Faces...> /*faces*/) const {
    const sdk::Point<1> point = this->geometry.point(site, this->part);
    (add_face<Faces>(r, site, point, item), ...);
  }

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> site, int item) const {
    const int source = this->carrier.by_slices.quotient(item);
    const int s = item - source * this->slices;
    auto r = sdk::zero<typename Data::R, 12>();
    if (can_hop && this->hops) add_hops(r, site, item, std::make_integer_sequence<int, face_count>{});
    const auto hopped = [&](int column) { return this->carrier.in[source].load(site, column); };
    this->template mix<0>(r, site, source, s, r, hopped);
    this->template mix<1>(r, site, source, s, r, hopped);
    return this->finish(r, site, source, s);
  }
};

/// out = a on_x x + b previous, in single or half and for the width 2, which B has. An item is source Ls + s.
template <class Format>
struct MixTwoSlices : PassData<Format> {
  static constexpr int gpu_registers = 64;

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> site, int item) const {
    const int source = this->carrier.by_slices.quotient(item);
    const int s = item - source * this->slices;
    auto r = this->on_x.template two_terms<sdk::Reuse::often>(this->x[source], site, s, this->slices);
    return this->finish(r, site, source, s);
  }
};

}  // namespace trefoil::moebius
