// Kernels that read along the axes, on one rank or many. The StencilPlan says how far.
//
// What crosses a link is the kernel's choice: a Carrier computes it from the site that it leaves,
//
//   template <int Direction, int Step, class Place> Vec<R, N> carry(Place site, int item) const;
//
// where Step is the way that it travels. The same function serves local neighbours and fills the halos, so a Wilson hop
// sends projected half spinors and needs no links of another rank.
#pragma once

#include "trefoil/field/halo.hpp"
#include "trefoil/field/stencil_plan.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::sdk {

/// What other ranks have sent: one group per item and slot.
template <class Format, int N>
struct Ghosts {
  View<Format, N> values;
  std::array<int, face_count + 1> first_slots = {};

  /// Whether there are ghosts in this direction. There are none in the interior's launch.
  constexpr bool has(int direction) const { return first_slots[2 * direction] != first_slots[2 * direction + 1]; }

  /// What has arrived for a point whose neighbour, one Step along Direction, is on another rank. For any other point
  /// the result is finite but meaningless.
  template <int Direction, int Step, int L>
  TREFOIL_STAGE Vec<Simd<typename Format::Real, L>, N> load(const Geometry& geometry, const Point<L>& point,
                                                            int item) const {
    return values.load(Scattered<L>{first_slots[face_of(Direction, -Step)] + within_face<Direction>(geometry, point)},
                       item);
  }

  /// `load` for a site that is `Steps` away, of either sign, if the plan has the depth `Depth`.
  template <int Direction, int Steps, int Depth, int L>
  TREFOIL_STAGE Vec<Simd<typename Format::Real, L>, N> load_deep(const Geometry& geometry, const Point<L>& point,
                                                                 int item) const {
    const Int<L> beyond = point.x[Direction] + Steps + (Steps > 0 ? -geometry.extent[Direction] : Depth);
    const Int<L> layer = min(max(beyond, Int<L>{}), broadcast<Int<L>>(Depth - 1));
    const int per_layer = geometry.by_extent[Direction].quotient(geometry.sites[0]);
    const Int<L> first = first_slots[face_of(Direction, -Steps)] + layer * per_layer;
    return values.load(Scattered<L>{first + within_face<Direction>(geometry, point)}, item);
  }

  /// `load` for the face that the point is on, in a direction whose local extent is at least 2.
  template <int Direction, int L>
  TREFOIL_STAGE Vec<Simd<typename Format::Real, L>, N> load_either(const Geometry& geometry, const Point<L>& point,
                                                                   int item) const {
    const Int<L> first =
        select(geometry.leaves(point, Direction, -1), broadcast<Int<L>>(first_slots[face_of(Direction, +1)]),
               broadcast<Int<L>>(first_slots[face_of(Direction, -1)]));
    return values.load(Scattered<L>{first + within_face<Direction>(geometry, point)}, item);
  }

  template <int Direction, int L>
  TREFOIL_INLINE static Int<L> within_face(const Geometry& geometry, const Point<L>& point) {
    Int<L> position{};
    TREFOIL_UNROLL
    for (int d = 3; d >= 0; --d) {
      if (d != Direction) position = position * geometry.extent[d] + point.x[d];
    }
    return position >> geometry.part_shift;
  }
};

/// outgoing[slot] = carrier.carry<Direction, Step>(the site of that slot), for the slots of all faces.
template <class Carrier, class Format, int N>
struct PackFaces {
  static constexpr int lanes = lanes_for<Format>;
  static constexpr bool items_share_data = true;

  Carrier carrier;
  Ghosts<Format, N> outgoing;
  const int* slot_sites;

  TREFOIL_INLINE void operator()(Site<lanes> slot, int item) const {
    Scattered<lanes> site;
    memcpy(&site.indices, slot_sites + slot.index, sizeof(site.indices));
    pack<0>(slot, site, item);
  }

  template <int Face>
  TREFOIL_INLINE void pack(Site<lanes> slot, Scattered<lanes> site, int item) const {
    if (slot.index < outgoing.first_slots[Face + 1]) {
      outgoing.values.store(slot, carrier.template carry < Face / 2, Face % 2 == 0 ? +1 : -1 > (site, item), item);
    } else if constexpr (Face + 1 < face_count) {
      pack<Face + 1>(slot, site, item);
    }
  }
};

/// Calls `compute(range, ghosts)` for the sites of `part`: first for the interior, with empty ghosts and while the
/// halos travel, and then for the boundary. `carrier` reads the sites of `from_part`.
///
/// `compute` launches the kernel on that range, and must not write what the carrier reads. Without halos it is called
/// once. Collective.
template <class Format, int N, class Carrier, class Compute>
void sweep(StencilPlan& plan, int part, int from_part, int items, const Carrier& carrier, const Compute& compute) {
  using Slots = View<Format, N>;
  const int sites = plan.lattice().sites_in(part);
  const int interior = plan.interior_count();
  const int* packets = plan.packets(part, items);
  const auto& first_slots = plan.first_slots();
  if (!plan.lattice().has_halos()) return compute(Range{sites, packets, interior}, Ghosts<Format, N>{});

  const Buffer sent(plan.backend(), Slots::bytes(first_slots.back(), items));
  const Buffer received(plan.backend(), sent.size());
  const auto slots_in = [&](const Buffer& buffer) {
    return Ghosts<Format, N>{{buffer.as<typename Format::Word>(), items}, first_slots};
  };
  for_each(*plan.backend(), {first_slots.back()}, items,
           PackFaces<Carrier, Format, N>{carrier, slots_in(sent), plan.slot_sites(from_part)});
  HaloExchange exchange(plan.backend(), plan.lattice(), sent, received, plan.faces(sent.size() / first_slots.back()));
  compute(Range{sites, packets, interior}, Ghosts<Format, N>{});
  exchange.finish();
  compute(Range{sites, packets + interior, plan.packet_count() - interior}, slots_in(received));
}

}  // namespace trefoil::sdk
