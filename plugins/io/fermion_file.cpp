#include "fermion_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "field_type.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {

bool holds_fermions(const LimeFile& file) {
  return fields_of(file, FieldType::Kind::links).empty() && !fields_of(file, FieldType::Kind::fermions).empty();
}

FermionReader::FermionReader(const std::string& path, const Context& context) {
  fail_together(context.communicator(), [&] {
    const InputFile input(path);
    if (!is_lime(input)) refuse(path, "it is not a LIME file; name a file of SciDAC or tmLQCD fermion fields");
    const LimeFile file(input);
    const std::vector<LimeRecord> records = fields_of(file, FieldType::Kind::fermions);
    if (records.empty()) {
      const std::vector<LimeRecord> others = file.fields();
      refuse(path, "it holds no fermion fields{}; name a source or propagator file",
             others.empty() ? "" : ", but " + type_of(file, others.front()).description());
    }
    datatype_ = printable(type_of(file, records.front()).name);
    for (const LimeRecord& record : records) {
      const SiteArray& array = fields_.emplace_back(header_of(file, record)).array;
      if (array.extents != shape().extents || array.components != shape().components) {
        refuse(path, "its fields 0 and {} differ in shape; only files of like fields are supported", count() - 1);
      }
    }
  });
  lattice_ = distribute(shape(), context.partition());
}

FermionReader::Stored FermionReader::header_of(const LimeFile& file, const LimeRecord& record) {
  const std::string format = etmc_format_of(file, record);
  const std::optional<Coordinate> extents = file.extents_of(record, format);
  const std::optional<int> bits = file.bits_of(record, format);
  if (!extents || !bits)
    refuse(file.path(), "it does not state its extents and precision; write it with those records");

  SiteArray array{file.path(), record.offset, *extents, 1, {*bits}};
  const std::uint64_t components = record.bytes / array.bytes();
  if (record.bytes % array.bytes() != 0 || components < 1) {
    refuse(file.path(), "a record has {} bytes, which is no field of {} bits on {}; it is damaged, so write it again",
           record.bytes, *bits, to_string(*extents));
  }
  if (components > limits::file_components) {
    refuse(file.path(), "a record has {} components a site on {}, and the limit is {}; check its extents", components,
           to_string(*extents), limits::file_components);
  }
  array.components = static_cast<int>(components);
  return {array, file.checksum_of(record)};
}

void FermionReader::read(int number, const Lattice& lattice, const VisitSites& use) const {
  const Stored& field = fields_.at(number);
  double not_finite = 0;
  const Checksum found =
      read_sites(field.array, lattice, field.checksum.kind, [&](std::span<Complex> values, std::int64_t first_site) {
        if (!std::ranges::all_of(values, is_finite)) ++not_finite;
        use(values, first_site);
      });
  const std::string name = text("{}, field {}", field.array.path, number);
  require_checksum(name, field.checksum, found);
  lattice.communicator().sum({&not_finite, 1});
  if (not_finite > 0) refuse(name, "it holds NaN or infinity; write it again");
}

void FermionReader::verify() {
  for (int number = 0; number < count(); ++number) {
    read(number, *lattice_, [](std::span<Complex> /*values*/, std::int64_t /*first_site*/) {});
  }
  verified_ = true;
}

std::string FermionReader::checksum_status() const {
  const auto absent = std::ranges::count(fields_, Checksum{}, &Stored::checksum);
  if (absent == count()) return "absent";
  if (!verified_) return "not verified";
  return absent == 0 ? "verified" : text("absent from {} of the fields, and verified for the others", absent);
}

void FermionReader::describe(Json& report) const {
  report["path"] = shape().path;
  report["format"] = "scidac fermions";
  if (!datatype_.empty()) report["datatype"] = datatype_;
  report["lattice"] = shape().extents;
  report["bits"] = shape().encoding.bits;
  report["fields"] = count();
  report["components"] = shape().components;
  report["checksum_status"] = checksum_status();
}

std::string FermionReader::summary() const {
  return text("{}: {} fermion field{}, {}, {} bits, checksum {}", shape().path, count(), count() == 1 ? "" : "s",
              to_string(shape().extents), shape().encoding.bits, checksum_status());
}

}  // namespace trefoil::io
