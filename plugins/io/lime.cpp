#include "lime.hpp"

#include <algorithm>

#include "encoding.hpp"
#include "site_array.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {
namespace {

std::vector<LimeRecord>::const_iterator first_after(const std::vector<LimeRecord>& records, const LimeRecord& field) {
  return std::ranges::upper_bound(records, field.offset, {}, &LimeRecord::offset);
}

}  // namespace

LimeFile::LimeFile(const InputFile& file) : file_(file) {
  for (std::uint64_t offset = 0; offset < file.size();) {
    if (has_ended_at(offset)) {
      trailing_bytes_ = file.size() - offset;
      return;
    }
    if (records_.size() == limits::lime_records) {
      refuse(path(), "it has more than {} records; split it", limits::lime_records);
    }
    file.require_reaches(offset + lime_header_bytes, "the header of a LIME record");
    const std::string header = file.read(offset, lime_header_bytes);
    const auto bytes = load_number<std::uint64_t>(&header[8], std::endian::big);
    if (!header.starts_with(lime_magic) || bytes >> 62U != 0) {
      refuse(path(), "no LIME record starts at byte {}; it is damaged, so fetch or write it again", offset);
    }
    const LimeRecord record{printable(&header[16]), offset + lime_header_bytes, bytes};
    file.require_reaches(record.offset + bytes, "its record " + record.type);
    records_.push_back(record);
    by_type_[record.type].push_back(record);
    if (record.holds_field()) binary_.push_back(record);
    offset = record.offset + lime_padded(bytes);
  }
}

/// What follows the last record must not pass for a record whose start is damaged, or a checksum could be lost unseen.
bool LimeFile::has_ended_at(std::uint64_t offset) const {
  if (records_.empty() || lime_magic.starts_with(file_.read(offset, lime_magic.size()))) return false;
  const std::string rest = file_.read(offset, limits::text_record_bytes);
  if (rest.find(lime_magic) != std::string::npos) return false;
  if (rest.size() < lime_header_bytes) return true;
  // A header has the name of a type from byte 16 on, and ends in NULs. SciDAC data have a checksum after them.
  const bool like_header = rest[16] >= 'a' && rest[16] <= 'z' && rest[lime_header_bytes - 1] == '\0';
  return !like_header && records_.back().type != "scidac-binary-data";
}

std::vector<LimeRecord> LimeFile::fields() const {
  std::vector<LimeRecord> found;
  for (const LimeRecord& record : binary_) {
    // QIO marks data that belong to no site in one of two ways, by its version.
    const std::string about =
        record.type == "ildg-binary-data" ? "" : text_about(record, {"scidac-private-record-xml"});
    if (xml_value(about, "globaldata") != "1" && xml_value(about, "recordtype") != "1") found.push_back(record);
  }
  return found;
}

std::string LimeFile::text_of(const LimeRecord& record) const {
  if (record.bytes > limits::text_record_bytes) {
    refuse(path(), "its record {} has {} bytes, and the limit for text is {}; write it again with a shorter one",
           record.type, record.bytes, limits::text_record_bytes);
  }
  return file_.read(record.offset, record.bytes);
}

const std::vector<LimeRecord>& LimeFile::of_type(std::string_view type) const {
  static const std::vector<LimeRecord> none;
  const auto found = by_type_.find(type);
  return found == by_type_.end() ? none : found->second;
}

std::string LimeFile::text_about(const LimeRecord& field, std::initializer_list<std::string_view> types) const {
  const LimeRecord* before = nullptr;
  const LimeRecord* after = nullptr;
  for (const std::string_view type : types) {
    const std::vector<LimeRecord>& records = of_type(type);
    const auto next = first_after(records, field);
    if (next != records.begin() && (before == nullptr || next[-1].offset > before->offset)) before = &next[-1];
    if (next != records.end() && (after == nullptr || next->offset < after->offset)) after = &*next;
  }
  return before != nullptr ? text_of(*before) : after != nullptr ? text_of(*after) : "";
}

std::string LimeFile::text_before(const LimeRecord& field, std::string_view type) const {
  const std::vector<LimeRecord>& records = of_type(type);
  const auto next = first_after(records, field);
  return next != records.begin() && first_after(binary_, next[-1])->offset == field.offset ? text_of(next[-1]) : "";
}

std::string LimeFile::text_after(const LimeRecord& field, std::string_view type) const {
  const std::vector<LimeRecord>& records = of_type(type);
  const auto next = first_after(records, field);
  return next != records.end() && first_after(binary_, *next)[-1].offset == field.offset ? text_of(*next) : "";
}

Checksum LimeFile::checksum_of(const LimeRecord& field) const {
  // A checksum follows its field. With only one field, it may stand anywhere.
  const std::vector<LimeRecord>& sums = of_type("scidac-checksum");
  const auto sum = binary_.size() == 1 ? sums.begin() : first_after(sums, field);
  const auto next_field = first_after(binary_, field);
  if (sum == sums.end() || (next_field != binary_.end() && next_field->offset < sum->offset)) return {};
  const std::string xml = text_of(*sum);
  const auto a = parse_hex(xml_value(xml, "suma"));
  const auto b = parse_hex(xml_value(xml, "sumb"));
  if (!a || !b) refuse(path(), "its checksum record is unreadable; it is damaged, so fetch or write it again");
  return {Checksum::Kind::scidac, *a, *b};
}

std::optional<Coordinate> LimeFile::extents_of(const LimeRecord& field, std::string_view format) const {
  std::string numbers;
  for (const char axis : axis_names) numbers += xml_value(format, std::string{'l', axis}) + ' ';
  if (trimmed(numbers).empty()) numbers = xml_value(text_about(field, {"scidac-private-file-xml"}), "dims");
  if (numbers.empty()) numbers = xml_items(text_about(field, {"grid-format"}), "dimension");
  if (numbers.empty()) return std::nullopt;

  std::string_view rest = trimmed(numbers);
  Coordinate extents{};
  bool readable = true;
  for (int& extent : extents) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n"));
    const std::optional<int> number = parse_number<int>(word);
    readable = readable && number;
    extent = number.value_or(0);
    rest = trimmed(rest.substr(word.size()));
  }
  if (!readable || !rest.empty()) {
    refuse(path(), "its extents are \"{}\"; only four-dimensional lattices are supported", printable(trimmed(numbers)));
  }
  require_plausible(path(), extents);
  return extents;
}

std::optional<int> LimeFile::bits_of(const LimeRecord& field, std::string_view format) const {
  std::string precision = xml_value(format, "precision");
  if (precision.empty()) precision = xml_value(text_about(field, {"scidac-private-record-xml"}), "precision");
  if (precision.empty()) return std::nullopt;
  precision = upper_case(precision);
  if (precision == "64" || precision == "D") return 64;
  if (precision == "32" || precision == "F") return 32;
  refuse(path(), "its precision is \"{}\"; only 32 and 64 bits are supported", printable(precision));
}

}  // namespace trefoil::io
