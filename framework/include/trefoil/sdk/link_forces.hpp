// What force kernels share: each item is one link, which gathers from the planes that it lies in.
#pragma once

#include "trefoil/field/halo.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/su3.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::sdk {

inline constexpr int link_lanes = lanes_for<Double>;
using LinkReal = Simd<double, link_lanes>;
using LinkMatrix = ColourMatrix<LinkReal>;

/// The items of a launch over the sites of one part: 4 part + direction.
inline constexpr int link_items = 2 * dimensions;

/// `multiply`, as a stage.
[[maybe_unused]] TREFOIL_STAGE static LinkMatrix times(const LinkMatrix& a, const LinkMatrix& b) {
  return settled(multiply(a, b));
}

/// sum + a b, as a stage.
[[maybe_unused]] TREFOIL_STAGE static LinkMatrix add_times(const LinkMatrix& sum, const LinkMatrix& a,
                                                           const LinkMatrix& b) {
  return settled(sum + multiply(a, b));
}

/// The force of an action that changes by Re tr (dU U^dagger g): the traceless part of i (g - g^dagger).
template <class R>
TREFOIL_INLINE ColourMatrix<R> force_of(const ColourMatrix<R>& g) {
  ColourMatrix<R> force = g - dagger(g);
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) force[n] = times_i(force[n]);
  const R third = trace(force).re * (1.0 / 3);
  TREFOIL_UNROLL
  for (int n = 0; n < 9; n += 4) force[n].re -= third;
  return force;
}

/// A site of a bordered lattice.
struct Spot {
  Int<link_lanes> position;
  int part;

  TREFOIL_INLINE Scattered<link_lanes> place() const { return {position >> 1}; }
};

/// One direction, as seen from a site. It indexes no array of registers, so the direction need not be a constant.
struct Axis {
  int direction, extent, stride;
  Int<link_lanes> x;

  /// Up to two steps either way, from a spot whose coordinate in this direction is x.
  TREFOIL_INLINE Spot move(Spot from, int steps) const {
    using I = Int<link_lanes>;
    if (steps == 0) return from;
    const Mask<link_lanes> wraps = steps > 0 ? x + steps >= extent : x + steps < 0;
    const int around = steps > 0 ? steps - extent : steps + extent;
    return {from.position + select(wraps, broadcast<I>(around * stride), broadcast<I>(steps * stride)),
            from.part ^ (steps & 1)};
  }

  /// `move` for any number of steps.
  TREFOIL_INLINE Spot move_far(Spot from, int steps) const { return move(from, steps % extent); }
};

/// Both parts of a field in double, in groups of N.
template <int N>
struct BothParts {
  BothParts() = default;
  explicit BothParts(const Field& field) : parts{view<Double, N>(field, 0), view<Double, N>(field, 1)} {}

  /// The field has to be the bordered one that the spot was found in.
  TREFOIL_STAGE Vec<LinkReal, N> load(Spot spot, int group) const { return parts[spot.part].load(spot.place(), group); }

  /// field += x at a local site, for a field without a border.
  TREFOIL_INLINE void add(Site<link_lanes> site, int part, int group, const Vec<LinkReal, N>& x) const {
    parts[part].store(site, parts[part].template load<Reuse::once>(site, group) + x, group);
  }

  View<Double, N> parts[2];
};

/// The same for at most `batch_limit` fields.
template <int N>
struct BatchParts {
  explicit BatchParts(Fields fields)
      : parts{{fields, {0, static_cast<int>(fields.size())}, 0}, {fields, {0, static_cast<int>(fields.size())}, 1}} {}

  BatchView<Double, N> parts[2];
};

/// Finds local sites in the fields that `with_border` has made for one depth.
class Surroundings {
 public:
  Surroundings(const Lattice& lattice, const BorderedField& bordered)
      : local_(lattice),
        bordered_(bordered.field.lattice()),
        margin_(bordered.margin),
        part_change_((local_.first_part + bordered.field.lattice().part_of(margin_)) % 2) {}

  /// The same for the box of a ShellPlan, in which a spot keeps the part of its site.
  static Surroundings with_margin(const Lattice& lattice, const Coordinate& margin) { return {lattice, margin, 0}; }

  /// The coordinate there of the last slice of the whole lattice.
  TREFOIL_INLINE int last_slice(int d) const { return local_.global[d] - 1 - local_.origin[d] + margin_[d]; }

  /// The coordinates of a local site on the bordered lattice.
  TREFOIL_INLINE Point<link_lanes> point(Site<link_lanes> site, int part) const {
    return bordered_.embed(local_.point(site, part), margin_);
  }

  /// `point` is the result of `point(site, part)`, with the same part.
  TREFOIL_INLINE Spot spot(const Point<link_lanes>& point, int part) const {
    return {point.position, part ^ part_change_};
  }

  TREFOIL_INLINE Axis axis(const Point<link_lanes>& point, int d) const {
    const auto [x, y, z, t] = point.x;  // A choice among addresses would put the point into memory.
    const Int<link_lanes> spatial = d == 0 ? +x : d == 1 ? +y : +z;
    return {d, bordered_.extent[d], bordered_.stride[d], d == time_direction ? +t : spatial};
  }

 private:
  Surroundings(const Lattice& lattice, const Coordinate& margin, int part_change)
      : local_(lattice),
        bordered_(Lattice({local_.extent[0] + 2 * margin[0], local_.extent[1] + 2 * margin[1],
                           local_.extent[2] + 2 * margin[2], local_.extent[3] + 2 * margin[3]})),
        margin_(margin),
        part_change_(part_change) {}

  Geometry local_;
  Geometry bordered_;
  Coordinate margin_;
  int part_change_;
};

/// The links of a plane. (a, b) is the site a steps along d and b steps along e from the centre.
template <class Links>
struct PlaneOf {
  const Links& links;
  Spot centre;
  Axis d, e;

  TREFOIL_INLINE Spot at(int a, int b) const { return e.move(d.move(centre, a), b); }

  /// The link from (a, b) to (a + step, b).
  TREFOIL_INLINE LinkMatrix along(int a, int b, int step) const {
    return step > 0 ? links.load(at(a, b), d.direction) : dagger(links.load(at(a - 1, b), d.direction));
  }

  /// The link from (a, b) to (a, b + step).
  TREFOIL_INLINE LinkMatrix across(int a, int b, int step) const {
    return step > 0 ? links.load(at(a, b), e.direction) : dagger(links.load(at(a, b - 1), e.direction));
  }
};

using LinkPlane = PlaneOf<BothParts<9>>;

}  // namespace trefoil::sdk
