#include "checksum.hpp"

#include <zlib.h>

#include "all_ranks.hpp"
#include "encoding.hpp"
#include "input_file.hpp"

namespace trefoil::io {

void Checksum::add(std::span<const std::byte> site, std::uint64_t position, std::endian order) {
  const auto mix = [this](std::uint32_t value, std::uint64_t index) {
    a ^= std::rotl(value, static_cast<int>(index % 29));
    b ^= std::rotl(value, static_cast<int>(index % 31));
  };
  const std::size_t words = site.size() / 4;
  const auto word = [&](std::size_t i) { return load_number<std::uint32_t>(&site[4 * i], order); };
  switch (kind) {
    case Kind::none:
      break;
    case Kind::scidac:
      mix(crc32_z(0, reinterpret_cast<const Bytef*>(site.data()), site.size()), position);
      break;
    case Kind::milc:
      for (std::size_t i = 0; i < words; ++i) mix(word(i), position * words + i);
      break;
    case Kind::nersc:
      for (std::size_t i = 0; i < words; ++i) a += word(i);
      break;
  }
}

Checksum Checksum::total(Communicator& communicator) const {
  Checksum sum{kind};
  for (const Checksum& part : from_all_ranks(communicator, *this)) {
    sum.a = kind == Kind::nersc ? sum.a + part.a : sum.a ^ part.a;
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
