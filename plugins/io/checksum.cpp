#include "checksum.hpp"

#include <zlib.h>

#include "all_ranks.hpp"
#include "encoding.hpp"
#include "input_file.hpp"

namespace trefoil::io {

RunningChecksum::RotatedCrcs::RotatedCrcs(std::size_t period, std::size_t site_bytes)
    : residues_(period, {std::vector<std::uint64_t>(site_bytes / 8)}) {}

void RunningChecksum::RotatedCrcs::add(const std::byte* site, std::uint64_t position) {
  Residue& residue = residues_[position % residues_.size()];
  residue.even_count = !residue.even_count;
  for (std::uint64_t& word : residue.words) {
    word ^= load_number<std::uint64_t>(site, std::endian::native);
    site += sizeof word;
  }
}

std::uint32_t RunningChecksum::RotatedCrcs::value() const {
  const auto crc = [](std::span<const std::uint64_t> words) {
    return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(words.data()), words.size_bytes()));
  };
  const std::uint32_t of_zeros = crc(std::vector<std::uint64_t>(residues_.front().words.size()));
  std::uint32_t sum = 0;
  int rotation = 0;
  for (const Residue& residue : residues_) {
    sum ^= std::rotl(crc(residue.words) ^ (residue.even_count ? of_zeros : 0), rotation++);
  }
  return sum;
}

RunningChecksum::RunningChecksum(Checksum::Kind kind, std::size_t site_bytes, std::endian order)
    : sum_{kind}, site_words_(site_bytes / 4), order_(order), by_29_(29, site_bytes), by_31_(31, site_bytes) {}

void RunningChecksum::add(const std::byte* site, std::uint64_t position) {
  const auto word = [&](std::size_t i) { return load_number<std::uint32_t>(site + 4 * i, order_); };
  switch (sum_.kind) {
    case Checksum::Kind::none:
      break;
    case Checksum::Kind::scidac:
      by_29_.add(site, position);
      by_31_.add(site, position);
      break;
    case Checksum::Kind::milc:
      for (std::size_t i = 0; i < site_words_; ++i) {
        sum_.a ^= std::rotl(word(i), static_cast<int>((position * site_words_ + i) % 29));
        sum_.b ^= std::rotl(word(i), static_cast<int>((position * site_words_ + i) % 31));
      }
      break;
    case Checksum::Kind::nersc:
      for (std::size_t i = 0; i < site_words_; ++i) sum_.a += word(i);
      break;
  }
}

Checksum RunningChecksum::total(Communicator& communicator) const {
  const Checksum::Kind kind = sum_.kind;
  const Checksum mine = kind == Checksum::Kind::scidac ? Checksum{kind, by_29_.value(), by_31_.value()} : sum_;
  Checksum sum{kind};
  for (const Checksum& part : from_all_ranks(communicator, mine)) {
    sum.a = kind == Checksum::Kind::nersc ? sum.a + part.a : sum.a ^ part.a;
    sum.b ^= part.b;
  }
  return sum;
}

std::string Checksum::hex() const { return kind == Kind::nersc ? text("{:08x}", a) : text("{:08x} {:08x}", a, b); }

void require_checksum(const std::string& path, const Checksum& stated, const Checksum& found) {
  if (found != stated) {
    refuse(path, "wrong checksum: the file states {}, and its data give {}; it is damaged, so fetch or write it again",
           stated.hex(), found.hex());
  }
}

}  // namespace trefoil::io
