#include "lime_writer.hpp"

#include "lime.hpp"

namespace trefoil::io {
namespace {

/// Complex numbers take 8 or 16 bytes, and so need no padding.
std::string field_header(std::string_view type, const Lattice& lattice, int components, Encoding encoding) {
  return lime_header(type, volume(lattice.global()) * components * encoding.complex_bytes(), Place::inside);
}

std::string checksum_record(const Checksum& sum) {
  const std::string xml = text(
      "<scidacChecksum><version>1.0</version><suma>{:08x}</suma><sumb>{:08x}</sumb></scidacChecksum>", sum.a, sum.b);
  return xml_record("scidac-checksum", xml, Place::last);
}

}  // namespace

std::string lime_header(std::string_view type, std::uint64_t bytes, Place place) {
  std::string header(lime_header_bytes, '\0');
  lime_magic.copy(header.data(), lime_magic.size());
  header[5] = 1;  // the version
  header[6] = static_cast<char>(place);
  store_number(&header[8], bytes, std::endian::big);
  type.copy(&header[16], type.size());
  return header;
}

std::string lime_record(std::string_view type, std::string_view contents, Place place) {
  std::string record = lime_header(type, contents.size(), place).append(contents);
  record.resize(lime_padded(record.size()));
  return record;
}

std::string xml_record(std::string_view type, std::string_view xml, Place place) {
  return lime_record(type, text(R"(<?xml version="1.0" encoding="UTF-8"?>{})", xml) + '\0', place);
}

std::string extent_tags(const Coordinate& extents) {
  std::string tags;
  for (int d = 0; d < dimensions; ++d) tags += text("<l{0}>{1}</l{0}>", axis_names[d], extents[d]);
  return tags;
}

std::string scidac_file_records(const Coordinate& extents, std::string_view title) {
  return scidac_file_records_with(extents, text("<title>Trefoil {}</title>", title));
}

std::string scidac_file_records_with(const Coordinate& extents, std::string_view user_xml) {
  const std::string layout =
      text("<scidacFile><version>1.1</version><spacetime>4</spacetime><dims>{} </dims><volfmt>0</volfmt></scidacFile>",
           to_string(extents, " "));
  return xml_record("scidac-private-file-xml", layout, Place::first) +
         xml_record("scidac-file-xml", user_xml, Place::last);
}

std::string scidac_field_records(const ScidacType& type, Encoding encoding, std::string_view user_xml) {
  const std::string layout = text(
      "<scidacRecord><version>1.1</version><date>not recorded</date><recordtype>0</recordtype>"
      "<datatype>{0}_{1}3_{2}</datatype><precision>{1}</precision><colors>3</colors><spins>{3}</spins>"
      "<typesize>{4}</typesize><datacount>{5}</datacount></scidacRecord>",
      type.family, encoding.bits == 64 ? 'D' : 'F', type.name, type.spins, type.components * encoding.complex_bytes(),
      type.count);
  return xml_record("scidac-private-record-xml", layout, Place::first) +
         xml_record("scidac-record-xml", user_xml, Place::inside);
}

Checksum append_lime_field(OutputFile& file, std::string_view type, const Field& field, Encoding encoding,
                           const VisitSites& amend) {
  file.append(field_header(type, field.lattice(), field.space().components, encoding));
  const Checksum sum = file.append(field, encoding, Checksum::Kind::scidac, amend);
  file.append(checksum_record(sum));
  return sum;
}

Checksum append_lime_sites(OutputFile& file, std::string_view type, const Lattice& lattice, int components,
                           Encoding encoding, const VisitSites& fill) {
  file.append(field_header(type, lattice, components, encoding));
  const Checksum sum = file.append(lattice, components, encoding, Checksum::Kind::scidac, fill);
  file.append(checksum_record(sum));
  return sum;
}

}  // namespace trefoil::io
