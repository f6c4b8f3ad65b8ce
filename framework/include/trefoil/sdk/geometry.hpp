// Coordinates and neighbours, by arithmetic: a table for each site would add up to 7% to a stencil's memory traffic.
#pragma once

#include <bit>

#include "trefoil/field/lattice.hpp"
#include "trefoil/sdk/site.hpp"

namespace trefoil::sdk {

/// Division of numbers below 2^31 by a multiplication and a shift.
class Divisor {
 public:
  explicit Divisor(int divisor = 1)
      : shift_(31 + static_cast<int>(std::bit_width(static_cast<unsigned>(divisor) - 1))),
        multiplier_(static_cast<std::uint32_t>(((std::uint64_t{1} << shift_) + divisor - 1) / divisor)) {}

  template <class I>
  TREFOIL_INLINE I quotient(I n) const {
    if constexpr (Scalar<I>) {
      return static_cast<I>((std::uint64_t{static_cast<std::uint32_t>(n)} * multiplier_) >> shift_);
    } else {
      using Pairs = Simd<std::uint64_t, width<I> / 2>;
      const auto pairs = bit_cast<Pairs>(n);
      const Pairs low = ((pairs & 0xffffffffU) * multiplier_) >> shift_;
      const Pairs high = ((pairs >> 32) * multiplier_) >> shift_;
      return bit_cast<I>(low | (high << 32));
    }
  }

 private:
  int shift_;
  std::uint32_t multiplier_;
};

/// Local coordinates, and the lexicographic position that they make.
template <int L>
struct Point {
  Int<L> x[4];
  Int<L> position;
};

/// This rank's share of a Lattice, as kernels see it. Directions 0 to 3 are x, y, z, t, and x counts fastest. A Site
/// indexes one part, while a Point's position counts the sites of both.
struct Geometry {
  Geometry() = default;
  explicit Geometry(const Lattice& lattice)
      : part_shift(lattice.parts() - 1),
        first_part(lattice.part_of({})),
        sites{lattice.sites_in(0), lattice.sites_in(1)} {
    for (int d = 0; d < dimensions; ++d) {
      extent[d] = lattice.local()[d];
      origin[d] = lattice.origin()[d];
      global[d] = lattice.global()[d];
      stride[d] = d == 0 ? 1 : stride[d - 1] * extent[d - 1];
      by_extent[d] = Divisor(extent[d]);
    }
  }

  /// The point at a local lexicographic position.
  template <int L>
  TREFOIL_INLINE Point<L> point_at(Int<L> position) const {
    Point<L> point;
    point.position = position;
    TREFOIL_UNROLL
    for (int d = 0; d < 3; ++d) {
      const Int<L> rest = by_extent[d].quotient(position);
      point.x[d] = position - rest * extent[d];
      position = rest;
    }
    point.x[3] = position;
    return point;
  }

  /// The coordinates of sites of one part.
  template <int L>
  TREFOIL_INLINE Point<L> point(Scattered<L> place, int part) const {
    Point<L> point = point_at<L>(place.indices << part_shift);
    const Int<L> second = (point.x[0] + point.x[1] + point.x[2] + point.x[3] + first_part + part) & part_shift;
    if (extent[0] % 2 != 0) return point_at<L>(point.position + second);
    point.x[0] += second;
    point.position += second;
    return point;
  }

  /// Padding takes the coordinates of the last site, so its neighbours are safe to read.
  template <int L>
  TREFOIL_INLINE Point<L> point(Site<L> site, int part) const {
    return point(Scattered<L>{min(site.index + lane_numbers<L>(), broadcast<Int<L>>(sites[part] - 1))}, part);
  }

  /// The point's index within its own part, for `View::load`.
  template <int L>
  TREFOIL_INLINE Scattered<L> place(const Point<L>& point) const {
    return {point.position >> part_shift};
  }

  /// The parity of the point's global coordinates, or 0 on a lattice of one part.
  TREFOIL_INLINE int part_of(const Point<1>& point) const {
    return (point.x[0] + point.x[1] + point.x[2] + point.x[3] + first_part) & part_shift;
  }

  /// Whether a `step` of +1 or -1 leaves the local lattice.
  template <int L>
  TREFOIL_INLINE Mask<L> leaves(const Point<L>& point, int direction, int step) const {
    return point.x[direction] == (step > 0 ? extent[direction] - 1 : 0);
  }

  /// One `step` of +1 or -1 on, wrapping round within the local lattice. Where the step `leaves` a lattice that is
  /// split in this direction, the true neighbour is on another rank.
  template <int L>
  TREFOIL_INLINE Point<L> neighbour(Point<L> point, int direction, int step) const {
    const Mask<L> wraps = leaves(point, direction, step);
    const int back = step - step * extent[direction];
    point.x[direction] += select(wraps, broadcast<Int<L>>(back), broadcast<Int<L>>(step));
    point.position +=
        select(wraps, broadcast<Int<L>>(back * stride[direction]), broadcast<Int<L>>(step * stride[direction]));
    return point;
  }

  /// `neighbour` for any number of steps, of either sign.
  template <int L>
  TREFOIL_INLINE Point<L> moved(Point<L> point, int direction, int steps) const {
    const int size = extent[direction];
    const int within = steps < size && -steps < size ? steps : steps % size;
    const Int<L> x = point.x[direction] + within;
    const Int<L> change =
        select(steps > 0 ? x >= size : x < 0, broadcast<Int<L>>(steps > 0 ? within - size : within + size),
               broadcast<Int<L>>(within));
    point.x[direction] += change;
    point.position += change * stride[direction];
    return point;
  }

  /// The index of the site that is `steps` away through a face, as `face_of` numbers them. The face need not be a
  /// constant: it indexes no array of registers.
  TREFOIL_INLINE int neighbour_at(const Point<1>& point, int face, int steps) const {
    int index = 0;
    TREFOIL_UNROLL
    for (int d = 0; d < 4; ++d) {
      if (d == face / 2) index = place(moved(point, d, face % 2 == 0 ? steps : -steps)).indices;
    }
    return index;
  }

  /// Whether so many steps leave the local lattice.
  template <int L>
  TREFOIL_INLINE Mask<L> leaves_after(const Point<L>& point, int direction, int steps) const {
    return steps > 0 ? point.x[direction] + steps >= extent[direction] : point.x[direction] + steps < 0;
  }

  /// The site at local coordinates point + shift of this lattice, for a point of another.
  template <int L>
  TREFOIL_INLINE Point<L> embed(Point<L> point, const Coordinate& shift) const {
    point.position = Int<L>{};
    TREFOIL_UNROLL
    for (int d = 0; d < 4; ++d) {
      point.x[d] += shift[d];
      point.position += point.x[d] * stride[d];
    }
    return point;
  }

  /// The lexicographic position on the whole lattice, which keys random numbers.
  TREFOIL_INLINE std::uint64_t global_position(const Point<1>& point) const {
    std::uint64_t position = 0;
    TREFOIL_UNROLL
    for (int d = 3; d >= 0; --d) position = position * global[d] + origin[d] + point.x[d];
    return position;
  }

  int part_shift = 0;  ///< 1 if the lattice has two parts, and otherwise 0.
  int first_part = 0;  ///< That of the local origin.
  int sites[2] = {};   ///< Local, by part.
  int extent[4] = {};  ///< Local.
  int origin[4] = {};  ///< The global coordinates of the first local site.
  int global[4] = {};  ///< The extents of the whole lattice.
  int stride[4] = {};  ///< The change of a position by one step.
  Divisor by_extent[4];
};

}  // namespace trefoil::sdk
