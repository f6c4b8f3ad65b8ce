// Reading LIME, the container of ILDG and SciDAC files: records of a 144-byte header and data padded to 8 bytes.
#pragma once

#include <map>
#include <vector>

#include "checksum.hpp"
#include "input_file.hpp"
#include "xml.hpp"

namespace trefoil::io {

inline constexpr std::string_view lime_magic = "\x45\x67\x89\xab";
inline constexpr std::size_t lime_header_bytes = 144;

constexpr std::uint64_t lime_padded(std::uint64_t bytes) { return (bytes + 7) / 8 * 8; }

inline bool is_lime(const InputFile& file) { return file.read(0, lime_magic.size()) == lime_magic; }

struct LimeRecord {
  std::string type;
  std::uint64_t offset;  ///< Of the data.
  std::uint64_t bytes;

  bool holds_field() const { return type == "ildg-binary-data" || type == "scidac-binary-data"; }
};

/// Writers disagree on the order of records and on the bits that group them, so records are found by type alone.
class LimeFile {
 public:
  explicit LimeFile(const InputFile& file);

  const std::string& path() const { return file_.path(); }

  const std::vector<LimeRecord>& records() const { return records_; }

  /// After the last record, as a transfer or an editor leaves them.
  std::uint64_t trailing_bytes() const { return trailing_bytes_; }

  /// The records that hold a value per site.
  std::vector<LimeRecord> fields() const;

  /// The text of the last record of these types before `field`, else of the first after it; empty if there is none.
  std::string text_about(const LimeRecord& field, std::initializer_list<std::string_view> types) const;

  /// The text of the nearest record of this type on that side of `field`; empty if another field comes first.
  std::string text_before(const LimeRecord& field, std::string_view type) const;
  std::string text_after(const LimeRecord& field, std::string_view type) const;

  /// Of kind `none` if the field has none.
  Checksum checksum_of(const LimeRecord& field) const;

  /// These two look in `format`, the text of an ILDG or ETMC format record, and then in the records of SciDAC and Grid.
  std::optional<Coordinate> extents_of(const LimeRecord& field, std::string_view format) const;
  std::optional<int> bits_of(const LimeRecord& field, std::string_view format) const;

 private:
  bool has_ended_at(std::uint64_t offset) const;
  std::string text_of(const LimeRecord& record) const;
  const std::vector<LimeRecord>& of_type(std::string_view type) const;

  const InputFile& file_;
  std::vector<LimeRecord> records_;
  std::map<std::string, std::vector<LimeRecord>, std::less<>> by_type_;
  std::vector<LimeRecord> binary_;  ///< Those that hold a field.
  std::uint64_t trailing_bytes_ = 0;
};

}  // namespace trefoil::io
