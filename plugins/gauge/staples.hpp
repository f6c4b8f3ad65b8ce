// Kernels with one link per item, and the staples round that link.
#pragma once

#include <algorithm>

#include "trefoil/sdk/launch.hpp"
#include "two_rows.hpp"

namespace trefoil {

using Links = sdk::BothParts<9>;
using LinkSite = sdk::Site<sdk::link_lanes>;

template <class Kernel>
void for_each_link(const Field& links, const Kernel& kernel, sdk::Partials partials = {}) {
  sdk::for_each(links.backend(), {links.lattice().sites_in(0)}, sdk::link_items, kernel, partials);
}

/// A link is read again one time slice later, and again after two. Sweeping all times for one slab of each slice keeps
/// that distance within the last-level cache.
class SlabOrder {
 public:
  /// It leaves the packets where they are.
  SlabOrder() = default;

  explicit SlabOrder(const Lattice& lattice) : times_(lattice.local()[time_direction]), by_times_(times_) {
    constexpr int sites_per_slab = 8192;
    constexpr int fewest_planes = 4;
    constexpr int packet = sdk::packet_sites<sdk::link_lanes>;
    const int slice = lattice.sites_in(0) / times_;
    slabs_ = std::max(1, std::min(2 * slice / sites_per_slab, lattice.local()[2] / fewest_planes));
    slab_ = slice / slabs_ / packet * packet;
    by_slab_ = sdk::Divisor(std::max(1, slab_));
  }

  /// A permutation of the packets of one part. Those that fill no slab stay where they are.
  TREFOIL_INLINE LinkSite operator()(LinkSite site) const {
    if (site.index >= times_ * slabs_ * slab_) return site;
    const int run = by_slab_.quotient(site.index);
    const int slab = by_times_.quotient(run);
    const int t = run - slab * times_;
    return {site.index + (t * slabs_ + slab - run) * slab_};
  }

 private:
  int times_ = 0;
  int slabs_ = 0;
  int slab_ = 0;  ///< Its sites in one part.
  sdk::Divisor by_times_;
  sdk::Divisor by_slab_;
};

/// A link of the local lattice.
struct Link {
  LinkSite site;
  int part, direction;
  sdk::Point<sdk::link_lanes> point;
  sdk::Spot spot;

  /// For a field without a border.
  template <int N>
  TREFOIL_INLINE sdk::Vec<LinkReal, N> load(const sdk::BothParts<N>& field) const {
    return field.parts[part].template load<sdk::Reuse::once>(site, direction);
  }

  template <int N>
  TREFOIL_INLINE void store(const sdk::BothParts<N>& field, const sdk::Vec<LinkReal, N>& value) const {
    field.parts[part].store(site, value, direction);
  }
};

/// A link from its two rows, in the direction of a step.
TREFOIL_INLINE LinkMatrix oriented(const LinkMatrix& u, int step) {
  return step > 0 ? from_rows(u) : dagger(from_rows(u));
}

/// A B C in SU(3).
[[maybe_unused]] TREFOIL_STAGE static LinkMatrix triple_product(const LinkMatrix& a, const LinkMatrix& b,
                                                                const LinkMatrix& c) {
  return from_rows(multiply(multiply(a, b), c));
}

/// The path from (0, 0) to (Step, 0) by way of (0, Side). Its middle link comes from one field, and its legs from
/// another.
template <int Side, int Step = +1, class Plane>
TREFOIL_INLINE LinkMatrix staple(const Plane& middle, const Plane& legs) {
  constexpr int a = std::min(Step, 0);
  constexpr int b = std::min(Side, 0);
  return triple_product(oriented(legs.across(0, b, +1), Side), oriented(middle.along(a, Side, +1), Step),
                        oriented(legs.across(Step, b, +1), -Side));
}

/// The links U with their borders or shells. Those in the first `directions` take part.
template <class Reader>
struct NeighbourhoodOf {
  using Plane = sdk::PlaneOf<Reader>;

  NeighbourhoodOf(const Lattice& lattice, const BorderedField& u, int first_directions)
      : order(lattice), surroundings(lattice, u), links(u.field), directions(first_directions) {}

  /// For a launch that has an order of its own.
  NeighbourhoodOf(const sdk::Surroundings& sites, const Reader& u, int first_directions)
      : surroundings(sites), links(u), directions(first_directions) {}

  /// The link that a call of a kernel works on. Its site is not the call's.
  TREFOIL_INLINE Link link(LinkSite call, int item) const {
    const LinkSite site = order(call);
    const int part = item / dimensions;
    const auto point = surroundings.point(site, part);
    return {site, part, item % dimensions, point, surroundings.spot(point, part)};
  }

  TREFOIL_INLINE LinkMatrix value(const Link& at) const { return links.load(at.spot, at.direction); }

  /// A link along d has the planes n = 1, 2, 3 with e = d xor n. So the links along d and e are in their common plane
  /// at the same time, and share a cache.
  TREFOIL_INLINE Plane plane(const Reader& field, const Link& at, int n) const {
    return {field, at.spot, surroundings.axis(at.point, at.direction), surroundings.axis(at.point, at.direction ^ n)};
  }

  /// For n = 0, whether the link itself does.
  TREFOIL_INLINE bool takes_part(const Link& at, int n = 0) const { return (at.direction ^ n) < directions; }

  /// The sum C of the staples. Two in one pass of the loop would need too many registers.
  TREFOIL_INLINE LinkMatrix staples(const Link& at) const {
    auto sum = sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 2; n < 2 * dimensions; ++n) {
      if (!takes_part(at, n / 2)) continue;
      const Plane p = plane(links, at, n / 2);
      sum = sum + (n % 2 == 0 ? staple<+1>(p, p) : staple<-1>(p, p));
    }
    return sum;
  }

  SlabOrder order;
  sdk::Surroundings surroundings;
  Reader links;
  int directions;
};

using Neighbourhood = NeighbourhoodOf<Links>;

}  // namespace trefoil
