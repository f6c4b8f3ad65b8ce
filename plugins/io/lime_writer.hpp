// Writing LIME records, and those that SciDAC adds. None holds a date, so that equal fields give equal files.
#pragma once

#include "output_file.hpp"

namespace trefoil::io {

/// Of a record in its message. The values are the bits of the header.
enum class Place : unsigned char { inside = 0, last = 0x40, first = 0x80, alone = 0xc0 };

/// For `bytes` of data, which the caller appends.
std::string lime_header(std::string_view type, std::uint64_t bytes, Place place);

std::string lime_record(std::string_view type, std::string_view contents, Place place);

/// With the XML declaration in front and, as QIO writes it, a NUL at the end.
std::string xml_record(std::string_view type, std::string_view xml, Place place);

/// "<lx>4</lx>...<lt>8</lt>"
std::string extent_tags(const Coordinate& extents);

/// What a site holds: `count` objects, each of `components` complex numbers.
struct ScidacType {
  std::string_view family;
  std::string_view name;
  int spins;
  int components;
  int count;
};

/// The message that begins a SciDAC file, with a title or with XML of the caller's.
std::string scidac_file_records(const Coordinate& extents, std::string_view title);
std::string scidac_file_records_with(const Coordinate& extents, std::string_view user_xml);

/// The records that begin the message of a field.
std::string scidac_field_records(const ScidacType& type, Encoding encoding, std::string_view user_xml);

/// The record of a field, and that of its checksum, which ends the message.
Checksum append_lime_field(OutputFile& file, std::string_view type, const Field& field, Encoding encoding,
                           const VisitSites& amend = nullptr);

/// The same for the sites that `fill` gives.
Checksum append_lime_sites(OutputFile& file, std::string_view type, const Lattice& lattice, int components,
                           Encoding encoding, const VisitSites& fill);

}  // namespace trefoil::io
