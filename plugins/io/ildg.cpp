#include "ildg.hpp"

#include <algorithm>

#include "field_type.hpp"
#include "lime_writer.hpp"
#include "link_trace.hpp"

namespace trefoil::io {
namespace {

/// Never empty.
std::vector<LimeRecord> gauge_records(const LimeFile& file) {
  const std::vector<LimeRecord> fields = file.fields();
  if (fields.empty()) {
    refuse(file.path(), "it has no record ildg-binary-data or scidac-binary-data; it is truncated, or holds no field");
  }
  std::vector<LimeRecord> links = fields_of(file, FieldType::Kind::links);
  if (links.empty()) refuse(file.path(), "it holds {}; name a gauge file", type_of(file, fields.front()).description());
  const auto not_ildg = [](const LimeRecord& record) { return record.type != "ildg-binary-data"; };
  if (!std::ranges::all_of(links, not_ildg)) std::erase_if(links, not_ildg);
  return links;
}

/// The text of a record that belongs to one of the gauge fields. Some writers put it before the field, and some after.
std::string note_on(const LimeFile& file, const std::vector<LimeRecord>& fields, int field, std::string_view type) {
  if (fields.size() == 1) return file.text_about(fields.front(), {type});
  const bool notes_follow = file.text_before(fields.front(), type).empty();
  return notes_follow ? file.text_after(fields[field], type) : file.text_before(fields[field], type);
}

void require_su3_links(const std::string& path, const std::string& ildg_xml, const std::string& scidac_xml) {
  if (const std::string field = xml_value(ildg_xml, "field"); !field.empty() && upper_case(field) != "SU3GAUGE") {
    refuse(path, "its field is \"{}\"; only SU(3) gauge fields are supported", printable(field));
  }
  if (const int colours = parse_number<int>(xml_value(scidac_xml, "colors")).value_or(0); colours > 0 && colours != 3) {
    refuse(path, "its field has {} colours; only SU(3) gauge fields are supported", colours);
  }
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

/// The rest of the line after `key` in tmLQCD's record xlf-info, which has lines such as "plaquette = 0.588945925401".
std::string_view xlf_value(std::string_view info, std::string_view key) {
  const std::size_t start = info.find(text("{} =", key));
  if (start == std::string_view::npos) return "";
  info.remove_prefix(start + key.size() + 2);
  return trimmed(info.substr(0, info.find('\n')));
}

std::string_view first_word(std::string_view words) { return words.substr(0, words.find_first_of(" ,")); }

Provenance provenance_of(const LimeFile& file, const std::vector<LimeRecord>& fields, int field) {
  const std::string info = note_on(file, fields, field, "xlf-info");
  Provenance stated;
  stated.trajectory = parse_number<int>(first_word(xlf_value(info, "trajectory nr")));
  if (!stated.trajectory) {
    stated.trajectory = parse_number<int>(xml_value(note_on(file, fields, field, "grid-format"), "sequence_number"));
  }
  if (const std::string ours = note_on(file, fields, field, "trefoil-provenance"); !ours.empty()) {
    stated.chain = from_header_text(xml_value(ours, "chain"));
    stated.action = from_header_text(xml_value(ours, "action"));
  } else if (const std::string_view couplings = xlf_value(info, "beta"); !couplings.empty()) {
    stated.action = text("beta = {}", couplings);
  }
  return stated;
}

/// The name under which a catalogue could list the file.
std::string logical_file_name(const Provenance& provenance) {
  std::string name = "lfn://trefoil/" + (provenance.chain.empty() ? "field" : provenance.chain);
  return provenance.trajectory ? text("{}.{}", name, *provenance.trajectory) : name;
}

std::string provenance_records(double plaquette, const Provenance& provenance) {
  std::string info = text("plaquette = {:.15f}\n", plaquette);
  if (provenance.trajectory) info += text(" trajectory nr = {}\n", *provenance.trajectory);
  std::string records = lime_record("xlf-info", info, Place::alone);
  if (provenance.chain.empty() && provenance.action.empty()) return records;
  const std::string xml =
      text("<trefoilProvenance><version>1</version><chain>{}</chain><action>{}</action></trefoilProvenance>",
           to_header_text(provenance.chain), to_header_text(provenance.action));
  return records + xml_record("trefoil-provenance", xml, Place::alone);
}

/// Where Grid looks for the trajectory. It requires every element, and compares the link trace and the plaquette.
std::string grid_record(const Coordinate& extents, int bits, double link_trace, double plaquette,
                        const Provenance& provenance) {
  std::string sizes;
  std::string boundaries;
  for (const int extent : extents) {
    sizes += text("<elem>{}</elem>", extent);
    boundaries += "<elem>PERIODIC</elem>";
  }
  const std::string xml = text(
      "<FieldMetaData><nd>4</nd><dimension>{}</dimension><boundary>{}</boundary><data_start>0</data_start>"
      "<hdr_version>1.0</hdr_version><storage_format/><link_trace>{:.10f}</link_trace><plaquette>{:.10f}</plaquette>"
      "<checksum>0</checksum><scidac_checksuma>0</scidac_checksuma><scidac_checksumb>0</scidac_checksumb>"
      "<sequence_number>{}</sequence_number><data_type>4D_SU3_GAUGE_3x3</data_type><ensemble_id/><ensemble_label/>"
      "<ildg_lfn>{}</ildg_lfn><creator>Trefoil</creator><creator_hardware/><creation_date/><archive_date/>"
      "<floating_point>IEEE{}BIG</floating_point></FieldMetaData>",
      sizes, boundaries, link_trace, plaquette, provenance.trajectory.value_or(0),
      to_header_text(logical_file_name(provenance)), bits);
  return xml_record("grid-format", xml, Place::alone);
}

}  // namespace

GaugeHeader read_ildg_header(const LimeFile& file, const std::optional<Coordinate>& lattice, int field) {
  const std::string& path = file.path();
  const std::vector<LimeRecord> fields = gauge_records(file);
  if (field >= std::ssize(fields)) {
    refuse(path, "it has no gauge field {}, since its last is {}; correct \"field\", which counts from 0", field,
           fields.size() - 1);
  }
  const LimeRecord& record = fields[field];
  const std::string ildg_xml = file.text_about(record, {"ildg-format"});
  require_su3_links(path, ildg_xml, file.text_about(record, {"scidac-private-record-xml"}));

  const int components = xml_value(ildg_xml, "rows") == "2" ? 24 : 36;
  std::optional<Coordinate> extents = file.extents_of(record, ildg_xml);
  const bool states_extents = extents.has_value();
  if (!extents) extents = lattice;
  if (!extents && record.bytes % (std::uint64_t{8} * components) != 0) {
    refuse(path,
           "its {} bytes of data are no whole number of sites of 3x3 links; only SU(3) gauge fields are supported",
           record.bytes);
  }
  if (!extents) refuse(path, "it states no extents; give them with the key \"lattice\", or the option --lattice");
  require_plausible(path, *extents);

  const std::optional<int> bits = file.bits_of(record, ildg_xml);
  SiteArray array{path, record.offset, *extents, components, {bits.value_or(64)}};
  if (!bits && 2 * record.bytes == array.bytes()) array.encoding.bits = 32;
  if (record.bytes != array.bytes()) refuse_size(array, record.bytes);

  const Checksum checksum = file.checksum_of(record);
  return {.format = record.type == "ildg-binary-data" ? "ildg" : "scidac",
          .array = array,
          .checksum = checksum,
          .plaquette = StatedValue::parse(first_word(xlf_value(note_on(file, fields, field, "xlf-info"), "plaquette"))),
          .plaquette_binds = checksum.kind == Checksum::Kind::none || !states_extents,
          .states_extents = states_extents,
          .fields = static_cast<int>(fields.size()),
          .trailing_bytes = file.trailing_bytes(),
          .provenance = provenance_of(file, fields, field)};
}

Provenance read_ildg_provenance(const LimeFile& file) { return provenance_of(file, gauge_records(file), 0); }

Checksum write_ildg(OutputFile& file, const Field& links, Encoding encoding, double plaquette,
                    const Provenance& provenance) {
  const Coordinate& extents = links.lattice().global();
  file.append(scidac_file_records(extents, "gauge field"));
  file.append(scidac_field_records({"QDP", "ColorMatrix", 1, 9, dimensions}, encoding, "<gauge/>"));
  const std::string format = text(
      "<ildgFormat xmlns=\"http://www.lqcd.org/ildg\"><version>1.0</version><field>su3gauge</field>"
      "<precision>{}</precision>{}</ildgFormat>",
      encoding.bits, extent_tags(extents));
  file.append(xml_record("ildg-format", format, Place::inside));
  file.append(lime_record("ildg-data-lfn", logical_file_name(provenance), Place::inside));
  LinkTrace trace(encoding);
  const Checksum checksum = append_lime_field(file, "ildg-binary-data", links, encoding, std::ref(trace));
  // Last, because QIO wants its own records first.
  file.append(provenance_records(plaquette, provenance));
  if (provenance.trajectory) {
    file.append(grid_record(extents, encoding.bits, trace.mean(links.lattice()), plaquette, provenance));
  }
  return checksum;
}

}  // namespace trefoil::io
