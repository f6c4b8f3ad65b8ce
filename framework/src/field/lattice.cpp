#include "trefoil/field/lattice.hpp"

#include <utility>

#include "trefoil/core/format.hpp"

namespace trefoil {

Lattice::Lattice(const Coordinate& extents) : Lattice(extents, {1, 1, 1, 1}, {}) {}

Lattice::Lattice(const Coordinate& global, const Coordinate& grid, const Partition& partition)
    : global_(global), grid_(grid), communicator_(partition.communicator) {
  if (volume(grid) != communicator_->size()) throw std::invalid_argument("the grid does not match the communicator");
  int stride = 1;
  for (const int d : partition.rank_order) rank_strides_.at(d) = std::exchange(stride, stride * grid.at(d));
  for (int d = 0; d < dimensions; ++d) {
    if (global[d] < 1 || global[d] % grid[d] != 0) {
      throw std::invalid_argument(text("the grid {} does not divide {}", to_string(grid, ","), to_string(global)));
    }
    if (rank_strides_[d] == 0) throw std::invalid_argument("the rank order must name each direction once");
    local_[d] = global[d] / grid[d];
    origin_[d] = communicator_->rank() / rank_strides_[d] % grid[d] * local_[d];
    halo_[d] = grid[d] > 1 || partition.forced_halos[d];
    if (global[d] % 2 != 0) parts_ = 1;
  }
}

int Lattice::neighbour_rank(int direction, int step) const {
  const int here = origin_[direction] / local_[direction];
  const int there = (here + step + grid_[direction]) % grid_[direction];
  return communicator_->rank() + (there - here) * rank_strides_[direction];
}

int Lattice::sites_in(int part) const {
  // In an odd volume, the parity of the first site has one site more.
  const bool extra = volume(local_) % parts_ != 0 && part == part_of({});
  return static_cast<int>(volume(local_) / parts_) + (extra ? 1 : 0);
}

int Lattice::part_of(const Coordinate& x) const {
  return (x[0] + x[1] + x[2] + x[3] + origin_[0] + origin_[1] + origin_[2] + origin_[3]) % parts_;
}

Coordinate Lattice::coordinate_of(int part, int index) const {
  // Whatever the extents, the sites at positions 2 i and 2 i + 1 have opposite parities.
  const std::int64_t position = std::int64_t{index} * parts_;
  const Coordinate x = coordinate_at(position, local_);
  return part_of(x) == part ? x : coordinate_at(position + 1, local_);
}

std::optional<Coordinate> Lattice::find(const Coordinate& global_site) const {
  Coordinate x{};
  for (int d = 0; d < dimensions; ++d) {
    x[d] = global_site[d] - origin_[d];
    if (x[d] < 0 || x[d] >= local_[d]) return std::nullopt;
  }
  return x;
}

}  // namespace trefoil
