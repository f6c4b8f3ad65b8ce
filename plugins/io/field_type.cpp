#include "field_type.hpp"

#include <algorithm>

namespace trefoil::io {
namespace {

bool names_fermions(const std::string& datatype) {
  const std::string name = upper_case(datatype);
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  // Grid's links are a LorentzVector4_ColourMatrix3.
  return has("FERMION") || has("PROPAGATOR") || has("SPIN") || (has("VECTOR") && !has("LORENTZVECTOR"));
}

}  // namespace

std::string FieldType::description() const {
  std::string words = kind == Kind::links ? "a gauge field" : kind == Kind::fermions ? "fermion fields" : "a field";
  if (!name.empty()) words += text(" of the type \"{}\"", printable(name));
  return site_bytes == 0 ? words : text("{}, with {} bytes a site", words, site_bytes);
}

FieldType type_of(const LimeFile& file, const LimeRecord& field) {
  // Grid stores any field as ildg-binary-data, and a plain ILDG field has no SciDAC record of its own.
  const bool ildg = field.type == "ildg-binary-data";
  const std::string xml = ildg ? file.text_before(field, "scidac-private-record-xml")
                               : file.text_about(field, {"scidac-private-record-xml"});
  const auto number = [&](std::string_view tag) -> std::int64_t {
    return parse_number<int>(xml_value(xml, tag)).value_or(0);
  };
  FieldType type{FieldType::Kind::other, xml_value(xml, "datatype"), number("typesize") * number("datacount")};

  const std::int64_t complex_bytes = upper_case(xml_value(xml, "precision")) == "F" ? 8 : 16;
  const std::int64_t in_object = number("typesize") / complex_bytes;
  const std::int64_t in_site = type.site_bytes / complex_bytes;
  const std::int64_t colours = number("colors") > 1 ? number("colors") : 3;
  const bool spinor = in_object == 3 || ((in_object == 12 || in_object == 144) && number("spins") == 4);
  const bool four_matrices = in_site % dimensions == 0 && in_site / dimensions == colours * colours;
  if (names_fermions(type.name) || spinor || (!ildg && !etmc_format_of(file, field).empty())) {
    type.kind = FieldType::Kind::fermions;
  } else if (in_site == 0 || four_matrices || !file.text_before(field, "ildg-format").empty()) {
    type.kind = FieldType::Kind::links;
  }
  return type;
}

std::vector<LimeRecord> fields_of(const LimeFile& file, FieldType::Kind kind) {
  std::vector<LimeRecord> fields = file.fields();
  std::erase_if(fields, [&](const LimeRecord& field) { return type_of(file, field).kind != kind; });
  return fields;
}

std::string etmc_format_of(const LimeFile& file, const LimeRecord& field) {
  return file.text_about(field, {"etmc-propagator-format", "etmc-source-format"});
}

}  // namespace trefoil::io
