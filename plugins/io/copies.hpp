// A file's field, repeated periodically over a larger lattice.
#pragma once

#include <vector>

#include "site_array.hpp"

namespace trefoil::io {

/// The lattice that holds `copies` of the array along each axis. An InputError names the file.
std::shared_ptr<const Lattice> distribute_copies(const SiteArray& array, const Coordinate& copies,
                                                 const Partition& partition);

/// Takes all sites of an array in order, and hands `use` every copy of them that this rank holds of `lattice`, one xy
/// plane at a time. So the process grid need not divide the array's extents.
class Repeater {
 public:
  Repeater(const Coordinate& extents, int components, const Lattice& lattice, VisitSites use);

  void operator()(std::span<Complex> values, std::int64_t first_site);

 private:
  void repeat_plane(int z, int t);

  Coordinate extents_;
  std::int64_t components_;
  const Lattice& lattice_;
  VisitSites use_;
  std::vector<Complex> stored_plane_;
  std::vector<Complex> local_plane_;
};

}  // namespace trefoil::io
