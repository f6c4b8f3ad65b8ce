#include "copies.hpp"

#include <algorithm>

#include "input_file.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {

std::shared_ptr<const Lattice> distribute_copies(const SiteArray& array, const Coordinate& copies,
                                                 const Partition& partition) {
  SiteArray repeated = array;
  for (int d = 0; d < dimensions; ++d) {
    const std::int64_t extent = std::int64_t{copies[d]} * array.extents[d];
    if (copies[d] > 1 && extent > limits::extent) {
      refuse(array.path, "{} copies of its {} extent {} make {}, and the limit is {}; lower \"copies\"", copies[d],
             axis_names[d], array.extents[d], extent, limits::extent);
    }
    repeated.extents[d] = static_cast<int>(extent);
  }
  return distribute(repeated, partition);
}

Repeater::Repeater(const Coordinate& extents, int components, const Lattice& lattice, VisitSites use)
    : extents_(extents),
      components_(components),
      lattice_(lattice),
      use_(std::move(use)),
      stored_plane_(components_ * extents[0] * extents[1]),
      local_plane_(components_ * lattice.local()[0] * lattice.local()[1]) {}

void Repeater::operator()(std::span<Complex> values, std::int64_t first_site) {
  const std::int64_t plane = std::int64_t{extents_[0]} * extents_[1];
  for (std::int64_t n = 0; n < std::ssize(values) / components_; ++n) {
    const std::int64_t in_plane = (first_site + n) % plane;
    std::copy_n(&values[n * components_], components_, &stored_plane_[in_plane * components_]);
    if (in_plane + 1 < plane) continue;
    const Coordinate site = coordinate_at(first_site + n, extents_);
    repeat_plane(site[2], site[3]);
  }
}

void Repeater::repeat_plane(int z, int t) {
  const Coordinate& local = lattice_.local();
  const auto stored = [&](int d, int x) { return (lattice_.origin()[d] + x) % extents_[d]; };
  const auto first_copy = [&](int d, int x) { return (x - stored(d, 0) + extents_[d]) % extents_[d]; };
  if (first_copy(2, z) >= local[2] || first_copy(3, t) >= local[3]) return;

  auto to = local_plane_.begin();
  for (int y = 0; y < local[1]; ++y) {
    for (int x = 0; x < local[0]; ++x) {
      const std::int64_t from = lexicographic({stored(0, x), stored(1, y), 0, 0}, extents_);
      to = std::copy_n(&stored_plane_[from * components_], components_, to);
    }
  }
  for (int local_t = first_copy(3, t); local_t < local[3]; local_t += extents_[3]) {
    for (int local_z = first_copy(2, z); local_z < local[2]; local_z += extents_[2]) {
      use_(local_plane_, lexicographic({0, 0, local_z, local_t}, local));
    }
  }
}

}  // namespace trefoil::io
