#include "ildg.hpp"

#include <algorithm>

namespace trefoil::io {
namespace {

LimeRecord gauge_record(const LimeFile& file) {
  const std::vector<LimeRecord> fields = file.fields();
  if (fields.empty()) {
    refuse(file.path(), "it has no record ildg-binary-data or scidac-binary-data; it is truncated, or holds no field");
  }
  const auto ildg = std::ranges::find(fields, "ildg-binary-data", &LimeRecord::type);
  return ildg == fields.end() ? fields.front() : *ildg;
}

void require_su3_links(const std::string& path, const std::string& ildg_xml, const std::string& scidac_xml) {
  if (const std::string field = xml_value(ildg_xml, "field"); !field.empty() && field != "su3gauge") {
    refuse(path, "its field is \"{}\"; only SU(3) gauge fields are supported", printable(field));
  }
  if (const int colours = parse_number<int>(xml_value(scidac_xml, "colors")).value_or(0); colours > 0 && colours != 3) {
    refuse(path, "its field has {} colours; only SU(3) gauge fields are supported", colours);
  }
}

/// 0 if neither record says.
int stated_bits(const std::string& path, const std::string& ildg_xml, const std::string& scidac_xml) {
  std::string precision = xml_value(ildg_xml, "precision");
  if (precision.empty()) precision = xml_value(scidac_xml, "precision");
  if (precision == "64" || precision == "D") return 64;
  if (precision == "32" || precision == "F") return 32;
  if (!precision.empty()) refuse(path, "its precision is \"{}\"; only 32 and 64 bits are read", printable(precision));
  return 0;
}

[[noreturn]] void refuse_size(const SiteArray& array, std::uint64_t bytes) {
  const std::uint64_t sites = volume(array.extents);
  for (const std::uint64_t colours : {1, 2, 4, 5, 6}) {
    const std::uint64_t in_single = sites * dimensions * colours * colours * 8;
    if (bytes == in_single || bytes == 2 * in_single) {
      refuse(array.path, "its {} bytes of data fit {}x{} links on {}; only SU(3) gauge fields are supported", bytes,
             colours, colours, to_string(array.extents));
    }
  }
  refuse(array.path,
         "it has {} bytes of data, but SU(3) links on {} take {} in {} bits; check the extents and the file", bytes,
         to_string(array.extents), array.bytes(), array.encoding.bits);
}

/// From tmLQCD's record xlf-info: "plaquette = 0.588945925401".
std::optional<StatedValue> xlf_plaquette(std::string_view info) {
  constexpr std::string_view key = "plaquette =";
  const std::size_t start = info.find(key);
  if (start == std::string_view::npos) return std::nullopt;
  info = trimmed(info.substr(start + key.size()));
  return StatedValue::parse(info.substr(0, info.find_first_of(" ,\r\n")));
}

}  // namespace

GaugeHeader read_ildg_header(const LimeFile& file, const std::optional<Coordinate>& lattice) {
  const std::string& path = file.path();
  const LimeRecord record = gauge_record(file);
  const std::string ildg_xml = file.text_about(record, "ildg-format");
  const std::string scidac_xml = file.text_about(record, "scidac-private-record-xml");
  require_su3_links(path, ildg_xml, scidac_xml);

  const int components = xml_value(ildg_xml, "rows") == "2" ? 24 : 36;
  std::optional<Coordinate> extents = file.extents_of(record, "ildg-format");
  if (!extents) extents = lattice;
  if (!extents && record.bytes % (std::uint64_t{8} * components) != 0) {
    refuse(path,
           "its {} bytes of data are no whole number of sites of 3x3 links; only SU(3) gauge fields are supported",
           record.bytes);
  }
  if (!extents) refuse(path, "it states no extents; give them with the key \"lattice\", or the option --lattice");
  require_plausible(path, *extents);

  const int bits = stated_bits(path, ildg_xml, scidac_xml);
  SiteArray array{path, record.offset, *extents, components, {bits == 0 ? 64 : bits}};
  if (bits == 0 && 2 * record.bytes == array.bytes()) array.encoding.bits = 32;
  if (record.bytes != array.bytes()) refuse_size(array, record.bytes);

  const Checksum checksum = file.checksum_of(record);
  return {.format = record.type == "ildg-binary-data" ? "ildg" : "scidac",
          .array = array,
          .checksum = checksum,
          .plaquette = xlf_plaquette(file.text_about(record, "xlf-info")),
          .plaquette_binds = checksum.kind == Checksum::Kind::none};
}

}  // namespace trefoil::io
