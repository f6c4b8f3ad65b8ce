#include "milc.hpp"

namespace trefoil::io {
namespace {

bool has_milc_magic(const InputFile& file, std::endian order) {
  constexpr std::uint32_t magic = 20103;
  const std::string start = file.read(0, sizeof magic);
  return start.size() == sizeof magic && load_number<std::uint32_t>(start.data(), order) == magic;
}

}  // namespace

bool is_milc(const InputFile& file) {
  return has_milc_magic(file, std::endian::big) || has_milc_magic(file, std::endian::little);
}

GaugeHeader read_milc_header(const InputFile& file) {
  constexpr std::size_t header_bytes = 96;
  file.require_reaches(header_bytes, "its header");
  const std::string header = file.read(0, header_bytes);
  const std::endian order = has_milc_magic(file, std::endian::big) ? std::endian::big : std::endian::little;
  const auto word = [&](std::size_t index) { return load_number<std::uint32_t>(&header[4 * index], order); };

  Coordinate extents{};
  for (int d = 0; d < dimensions; ++d) extents[d] = static_cast<int>(word(1 + d));
  require_plausible(file.path(), extents);
  if (word(21) != 0) {
    refuse(file.path(),
           "it is a MILC checkpoint, with sites in the order of its writer's nodes; save it with save_serial");
  }
  const SiteArray array{file.path(), header_bytes, extents, 36, {32, order}};
  return {.format = "milc",
          .array = array,
          .checksum = {Checksum::Kind::milc, word(22), word(23)},
          .trailing_bytes = trailing_bytes(file, array, "a field on " + to_string(extents))};
}

}  // namespace trefoil::io
