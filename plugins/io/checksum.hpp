// The checksums of lattice files. None depends on the order in which the sites are added.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "trefoil/field/communicator.hpp"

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

  /// "3a4b5c4e 5674e3ce"
  std::string hex() const;

  bool operator==(const Checksum&) const = default;
};

/// Sums the sites of one array.
class RunningChecksum {
 public:
  /// `site_bytes` is a multiple of 8.
  RunningChecksum(Checksum::Kind kind, std::size_t site_bytes, std::endian order);

  /// Adds the site at `position` in the file.
  void add(const std::byte* site, std::uint64_t position);

  /// The checksum of all ranks' sites. Collective.
  Checksum total(Communicator& communicator) const;

 private:
  /// The XOR of the sites' CRC-32, each rotated left by its position mod `period`.
  ///
  /// A CRC is affine: crc(a) ^ crc(b) = crc(a ^ b) ^ crc(0). So the sites that share a rotation are XORed first, and
  /// only `period` CRCs are ever taken.
  class RotatedCrcs {
   public:
    RotatedCrcs(std::size_t period, std::size_t site_bytes);
    void add(const std::byte* site, std::uint64_t position);
    std::uint32_t value() const;

   private:
    struct Residue {
      std::vector<std::uint64_t> words;
      bool even_count = true;
    };
    std::vector<Residue> residues_;
  };

  Checksum sum_;
  std::size_t site_words_;
  std::endian order_;
  RotatedCrcs by_29_;
  RotatedCrcs by_31_;
};

/// Throws an InputError unless the two agree.
void require_checksum(const std::string& path, const Checksum& stated, const Checksum& found);

}  // namespace trefoil::io
