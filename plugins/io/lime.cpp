#include "lime.hpp"

#include <algorithm>
#include <sstream>

#include "encoding.hpp"
#include "site_array.hpp"

namespace trefoil::io {

LimeFile::LimeFile(const InputFile& file) : file_(file) {
  for (std::uint64_t offset = 0; offset < file.size();) {
    file.require_reaches(offset + lime_header_bytes, "the header of a LIME record");
    const std::string header = file.read(offset, lime_header_bytes);
    const auto bytes = load_number<std::uint64_t>(&header[8], std::endian::big);
    if (!header.starts_with(lime_magic) || bytes >> 62U != 0) {
      refuse(path(), "no LIME record starts at byte {}; it is damaged, so fetch or write it again", offset);
    }
    const LimeRecord record{printable(&header[16]), offset + lime_header_bytes, bytes};
    file.require_reaches(record.offset + bytes, "its record " + record.type);
    records_.push_back(record);
    offset = record.offset + lime_padded(bytes);
  }
}

std::vector<LimeRecord> LimeFile::fields() const {
  std::vector<LimeRecord> found;
  for (const LimeRecord& record : records_) {
    if (!record.holds_field()) continue;
    // QIO marks data that belong to no site in one of two ways, by its version.
    const std::string about =
        record.type == "ildg-binary-data" ? "" : text_about(record, {"scidac-private-record-xml"});
    if (xml_value(about, "globaldata") != "1" && xml_value(about, "recordtype") != "1") found.push_back(record);
  }
  return found;
}

std::string LimeFile::text_of(const LimeRecord& record) const {
  constexpr std::uint64_t longest = 1U << 20U;
  return file_.read(record.offset, std::min(record.bytes, longest));
}

std::string LimeFile::text_about(const LimeRecord& field, std::initializer_list<std::string_view> types) const {
  const LimeRecord* nearest = nullptr;
  for (const LimeRecord& record : records_) {
    if (nearest != nullptr && record.offset > field.offset) break;
    if (std::ranges::count(types, record.type) > 0) nearest = &record;
  }
  return nearest == nullptr ? "" : text_of(*nearest);
}

Checksum LimeFile::checksum_of(const LimeRecord& field) const {
  // A checksum follows its field. With only one field, it may stand anywhere.
  const bool alone = std::ranges::count_if(records_, &LimeRecord::holds_field) == 1;
  for (const LimeRecord& record : records_) {
    if (!alone && record.offset <= field.offset) continue;
    if (!alone && record.holds_field()) break;
    if (record.type != "scidac-checksum") continue;
    const std::string xml = text_of(record);
    const auto a = parse_hex(xml_value(xml, "suma"));
    const auto b = parse_hex(xml_value(xml, "sumb"));
    if (!a || !b) refuse(path(), "its checksum record is unreadable; it is damaged, so fetch or write it again");
    return {Checksum::Kind::scidac, *a, *b};
  }
  return {};
}

std::optional<Coordinate> LimeFile::extents_of(const LimeRecord& field, std::string_view format) const {
  std::string numbers;
  for (const char axis : axis_names) numbers += xml_value(format, std::string{'l', axis}) + ' ';
  if (trimmed(numbers).empty()) numbers = xml_value(text_about(field, {"scidac-private-file-xml"}), "dims");
  if (numbers.empty()) return std::nullopt;

  std::istringstream stream(numbers);
  Coordinate extents{};
  for (int& extent : extents) stream >> extent;
  if (char more = 0; !stream || stream >> more) {
    refuse(path(), "its extents are \"{}\"; only four-dimensional lattices are supported", printable(trimmed(numbers)));
  }
  require_plausible(path(), extents);
  return extents;
}

std::optional<int> LimeFile::bits_of(const LimeRecord& field, std::string_view format) const {
  std::string precision = xml_value(format, "precision");
  if (precision.empty()) precision = xml_value(text_about(field, {"scidac-private-record-xml"}), "precision");
  if (precision.empty()) return std::nullopt;
  if (precision == "64" || precision == "D") return 64;
  if (precision == "32" || precision == "F") return 32;
  refuse(path(), "its precision is \"{}\"; only 32 and 64 bits are supported", printable(precision));
}

std::string xml_value(std::string_view xml, std::string_view tag) {
  const std::string opening = text("<{}>", tag);
  const std::size_t start = xml.find(opening);
  if (start == std::string_view::npos) return "";
  xml.remove_prefix(start + opening.size());
  return std::string(trimmed(xml.substr(0, xml.find('<'))));
}

}  // namespace trefoil::io
