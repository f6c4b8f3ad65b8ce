// The checksums of lattice files. None depends on the order in which the sites are added.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>

#include "trefoil/communicator.hpp"

namespace trefoil::io {

struct Checksum {
  enum class Kind {
    none,
    scidac,  ///< a and b: the XOR of each site's CRC-32, rotated left by the site's position mod 29 and mod 31.
    milc,    ///< The same of each 32-bit word, by the word's position.
    nersc    ///< a: the sum of the 32-bit words.
  };

  Kind kind = Kind::none;
  std::uint32_t a = 0;
  std::uint32_t b = 0;

  /// Adds the site at `position` in the file.
  void add(std::span<const std::byte> site, std::uint64_t position, std::endian order);

  /// The checksum of all ranks' sites. Collective.
  Checksum total(Communicator& communicator) const;

  /// "3a4b5c4e 5674e3ce"
  std::string hex() const;

  bool operator==(const Checksum&) const = default;
};

/// Throws an InputError unless the two agree.
void require_checksum(const std::string& path, const Checksum& stated, const Checksum& found);

}  // namespace trefoil::io
