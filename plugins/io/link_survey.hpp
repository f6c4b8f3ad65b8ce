// How far the links of a file are from SU(3), and why.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>

#include "trefoil/field/lattice.hpp"

namespace trefoil::io {

/// Fields that were evolved in single precision drift from SU(3) by up to about 1e-5.
inline constexpr double largest_deviation = 1e-4;

/// For a link with the rows a, b and c, the deviation is the largest of ||a|^2 - 1|, ||b|^2 - 1|, |a^dagger b| and
/// |c - (a x b)*|. It vanishes exactly in SU(3).
class LinkSurvey {
 public:
  /// In an `open` field, the links along time on the last slice have to be zero instead.
  explicit LinkSurvey(bool open = false) : open_(open) {}

  /// Takes the links of consecutive local sites.
  void add(std::span<const Complex> links, std::int64_t first_site, const Lattice& lattice);

  /// The survey of all ranks' links. Collective.
  LinkSurvey total(Communicator& communicator) const;

  double deviation() const;

  /// Whether no link is farther from it than rounding in single precision explains.
  bool in_su3() const { return bad_ == 0; }

  /// If the links across the boundary in this direction are those of SU(3) times one phase, and are not in SU(3)
  /// themselves: their determinant.
  std::optional<Complex> boundary_determinant(int direction, const Coordinate& extents) const;

  /// Operators keep two rows of each link and rebuild the third, which must not change it by more than rounding.
  bool needs_projection() const { return deviation() > 1e-13; }

  /// Throws an InputError if the links that are not in SU(3) are those of a boundary that is not supported.
  void require_known_boundaries(const std::string& path, const Coordinate& extents) const;

  /// Throws an InputError unless `in_su3`.
  void require_su3(const std::string& path, const Coordinate& extents) const;

 private:
  void add_bad(std::span<const Complex> link, const Coordinate& site, int direction, const Coordinate& extents);

  bool open_;
  double largest_square_ = 0;
  std::int64_t first_bad_ = std::numeric_limits<std::int64_t>::max();  ///< 4 * global site + direction
  std::int64_t bad_ = 0;
  // Of the bad ones:
  std::int64_t not_finite_ = 0;
  std::int64_t zero_ = 0;
  std::int64_t in_first_slice_ = 0;
  // Of those that cross the boundary in a direction, and are in U(3):
  std::array<std::int64_t, dimensions> with_phase_{};
  std::array<Complex, dimensions> determinants_{};  ///< Their sum.
};

}  // namespace trefoil::io
