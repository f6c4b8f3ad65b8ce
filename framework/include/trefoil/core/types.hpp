// The vocabulary of every other header.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string>
#include <string_view>

namespace trefoil {

using Complex = std::complex<double>;

/// A site, or the extents of a box, in the order x, y, z, t.
using Coordinate = std::array<int, 4>;

inline constexpr int dimensions = 4;
inline constexpr int time_direction = 3;
inline constexpr std::string_view axis_names = "xyzt";

/// `half` is 16-bit fixed point with a float scale; its arithmetic is single. Ordered from coarse to fine.
enum class Precision { half, single, double_ };

/// A site is even when its global x + y + z + t is.
enum class Parity { even, odd };

/// The sites on which a field lives.
enum class Sites { even, odd, all };

enum class Adjoint : bool { no, yes };

constexpr Parity opposite(Parity parity) { return parity == Parity::even ? Parity::odd : Parity::even; }
constexpr Adjoint opposite(Adjoint adjoint) { return adjoint == Adjoint::no ? Adjoint::yes : Adjoint::no; }
constexpr Sites sites_of(Parity parity) { return parity == Parity::even ? Sites::even : Sites::odd; }

constexpr std::int64_t volume(const Coordinate& extents) {
  return std::int64_t{extents[0]} * extents[1] * extents[2] * extents[3];
}

/// The position of a site in a box, x fastest.
constexpr std::int64_t lexicographic(const Coordinate& x, const Coordinate& extents) {
  return x[0] + extents[0] * (x[1] + extents[1] * (x[2] + std::int64_t{extents[2]} * x[3]));
}

/// The inverse of `lexicographic`.
constexpr Coordinate coordinate_at(std::int64_t position, const Coordinate& extents) {
  Coordinate x{};
  for (int d = 0; d < dimensions; ++d) {
    x[d] = static_cast<int>(position % extents[d]);
    position /= extents[d];
  }
  return x;
}

/// The spacing of stored numbers, relative to the largest number of a site.
constexpr double epsilon(Precision precision) {
  return precision == Precision::double_ ? 0x1p-52 : precision == Precision::single ? 0x1p-23 : 0x1p-15;
}

/// "double", "single" or "half", as in a job.
std::string_view name_of(Precision precision);
Precision precision_named(std::string_view name);

/// "4x4x4x8" for extents; with another separator, "1,1,2,2" for a grid.
std::string to_string(const Coordinate& x, std::string_view separator = "x");

}  // namespace trefoil
