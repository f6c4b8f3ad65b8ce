// A field as a file holds it, and moving each rank's part of it in pieces of bounded size.
#pragma once

#include <functional>
#include <string>

#include "checksum.hpp"
#include "encoding.hpp"
#include "trefoil/field/lattice.hpp"

namespace trefoil::io {

/// [t][z][y][x][component]
struct SiteArray {
  std::string path;
  std::uint64_t offset = 0;
  Coordinate extents{};
  int components = 0;
  Encoding encoding = {};

  std::size_t site_bytes() const { return components * encoding.complex_bytes(); }
  std::uint64_t bytes() const { return volume(extents) * site_bytes(); }
  std::uint64_t end() const { return offset + bytes(); }
};

/// Gets [site][component] for some local sites in order, and the position of the first among the local sites.
using VisitSites = std::function<void(std::span<Complex>, std::int64_t)>;

/// Refuses extents that no lattice has, so that sizes computed from them cannot overflow.
void require_plausible(const std::string& path, const Coordinate& extents);

/// The array's lattice. An InputError names the file.
std::shared_ptr<const Lattice> distribute(const SiteArray& array, const Partition& partition);

/// Hands this rank's sites to `use`, and returns the checksum of the whole array. Collective.
Checksum read_sites(const SiteArray& array, const Lattice& lattice, Checksum::Kind kind, const VisitSites& use);

/// Writes what `fill` gives for this rank's sites, and returns the checksum of the whole array. Collective.
Checksum write_sites(const SiteArray& array, const Lattice& lattice, Checksum::Kind kind, const VisitSites& fill);

}  // namespace trefoil::io
