// Choosing and checking a process grid.
#include <algorithm>

#include "grids.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/limits.hpp"
#include "trefoil/field/lattice.hpp"

namespace trefoil {
namespace {

bool fits(const Coordinate& grid, const Coordinate& extents, int depth = 1) {
  for (int d = 0; d < dimensions; ++d) {
    if (grid[d] < 1 || grid[d] > extents[d] || extents[d] % (2 * grid[d]) != 0) return false;
    if (grid[d] > 1 && extents[d] / grid[d] < depth) return false;
  }
  return true;
}

/// The surface over the volume. Sites are stored x fastest, so a face costs more the faster its direction: a split in x
/// touches every tile of sites, and leaves no interior to compute while the halos travel.
double halo_cost(const Coordinate& grid, const Coordinate& extents) {
  constexpr std::array weights{4.0, 1.2, 1.1, 1.0};
  double cost = 0;
  for (int d = 0; d < dimensions; ++d) {
    if (grid[d] > 1) cost += weights[d] * grid[d] / extents[d];
  }
  return cost;
}

/// The grids of this many ranks that leave even local extents, cheapest first.
std::vector<Coordinate> fitting_grids(const Coordinate& extents, int ranks, int depth = 1) {
  std::vector<Coordinate> grids;
  for (int x = 1; x <= ranks; ++x) {
    for (int y = 1; ranks % x == 0 && x * y <= ranks; ++y) {
      for (int z = 1; ranks % (x * y) == 0 && x * y * z <= ranks; ++z) {
        const Coordinate grid{x, y, z, ranks / (x * y * z)};
        if (volume(grid) == ranks && fits(grid, extents, depth)) grids.push_back(grid);
      }
    }
  }
  std::stable_sort(grids.begin(), grids.end(),
                   [&](const auto& a, const auto& b) { return halo_cost(a, extents) < halo_cost(b, extents); });
  return grids;
}

}  // namespace

std::string grid_remedy(const Coordinate& extents, int ranks, int depth) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> choices;
  for (const Coordinate& grid : fitting_grids(extents, ranks, depth)) {
    if (choices.size() < most_listed) choices.push_back(to_string(grid, ","));
  }
  if (!choices.empty()) return "use --grid " + join(choices);

  const auto add_nearest = [&](int step, int limit) {
    for (int count = ranks + step; count != limit; count += step) {
      if (const auto grids = fitting_grids(extents, count, depth); !grids.empty()) {
        choices.push_back(text("{} (--grid {})", count, to_string(grids.front(), ",")));
        return;
      }
    }
  };
  add_nearest(-1, 0);
  add_nearest(+1, 2 * ranks + 1);
  return text("no grid of {} ranks fits; rank counts that do include {}", ranks, join(choices, " and "));
}

std::shared_ptr<const Lattice> distribute(const Coordinate& extents, const Partition& partition) {
  for (int d = 0; d < dimensions; ++d) {
    if (extents[d] < 2 || extents[d] % 2 != 0 || extents[d] > limits::extent) {
      throw InputError(
          text("the {} extent is {}; extents must be even, from 2 to {}", axis_names[d], extents[d], limits::extent));
    }
  }
  const int ranks = partition.communicator->size();
  const auto grids = fitting_grids(extents, ranks);
  if (partition.grid && std::find(grids.begin(), grids.end(), *partition.grid) == grids.end()) {
    const std::string cause = fits(*partition.grid, extents)
                                  ? text("needs {} ranks, but the run has {}", volume(*partition.grid), ranks)
                                  : text("does not split the lattice {} into even extents", to_string(extents));
    throw InputError(text("the grid {} {}; {}", to_string(*partition.grid, ","), cause, grid_remedy(extents, ranks)));
  }
  if (grids.empty()) {
    throw InputError(
        text("the lattice {} must split into even extents: {}", to_string(extents), grid_remedy(extents, ranks)));
  }
  if (static_cast<double>(volume(extents)) / ranks > limits::local_sites) {
    throw InputError(text("the lattice {} has {} sites per rank, and the limit is 2^30; use more ranks",
                          to_string(extents), volume(extents) / ranks));
  }
  return std::make_shared<Lattice>(extents, partition.grid.value_or(grids.front()), partition);
}

}  // namespace trefoil
