// A periodic four-dimensional lattice, and the box of it that this rank holds.
#pragma once

#include <memory>
#include <optional>

#include "trefoil/core/types.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil {

/// How lattices are spread over processes.
struct Partition {
  std::shared_ptr<Communicator> communicator = single_process();
  std::optional<Coordinate> grid = std::nullopt;  ///< Ranks per direction; chosen per lattice if absent.
  Coordinate rank_order = {0, 1, 2, 3};           ///< The directions, from the one in which ranks count fastest.
  std::array<bool, 4> forced_halos{};             ///< Directions in which a lone rank exchanges halos with itself.
};

/// Local sites come in parts. A lattice whose global extents are all even has two, the even and the odd sites, and a
/// site's index within its part is half its local lexicographic position. Any other lattice has one part.
class Lattice {
 public:
  /// A whole lattice in this process.
  explicit Lattice(const Coordinate& extents);

  /// `grid` must divide `global`.
  Lattice(const Coordinate& global, const Coordinate& grid, const Partition& partition);

  const Coordinate& global() const { return global_; }
  const Coordinate& grid() const { return grid_; }
  const Coordinate& local() const { return local_; }
  /// The global coordinate of local site 0.
  const Coordinate& origin() const { return origin_; }
  Communicator& communicator() const { return *communicator_; }

  /// Whether neighbours across the local boundary in this direction arrive by halo exchange.
  bool has_halo(int direction) const { return halo_[direction]; }
  bool has_halos() const { return halo_[0] || halo_[1] || halo_[2] || halo_[3]; }
  int neighbour_rank(int direction, int step) const;

  int parts() const { return parts_; }
  int sites_in(int part) const;

  /// These three take and return local coordinates.
  int part_of(const Coordinate& x) const;
  int index_of(const Coordinate& x) const { return static_cast<int>(lexicographic(x, local_) / parts_); }
  Coordinate coordinate_of(int part, int index) const;

  /// The local coordinate of a global site, if this rank holds it.
  std::optional<Coordinate> find(const Coordinate& global_site) const;

  bool operator==(const Lattice&) const = default;

 private:
  Coordinate global_;
  Coordinate grid_;
  Coordinate rank_strides_{};
  Coordinate local_{};
  Coordinate origin_{};
  std::array<bool, 4> halo_{};
  int parts_ = 2;
  std::shared_ptr<Communicator> communicator_;
};

/// The global coordinate of the local site at that lexicographic position.
inline Coordinate global_site(const Lattice& lattice, std::int64_t position) {
  Coordinate site = coordinate_at(position, lattice.local());
  for (int d = 0; d < dimensions; ++d) site[d] += lattice.origin()[d];
  return site;
}

/// The lattice of a gauge field, with even local extents on every rank. Throws an InputError that says what would fit.
std::shared_ptr<const Lattice> distribute(const Coordinate& extents, const Partition& partition);

}  // namespace trefoil
