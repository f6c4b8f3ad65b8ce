// Archives: an optional ILDG field, a record for each other field, and last an index in JSON with its CRC-32.
#include <zlib.h>

#include <algorithm>

#include "ildg.hpp"
#include "lime_writer.hpp"
#include "trefoil/archive.hpp"
#include "trefoil/context.hpp"
#include "trefoil/field_access.hpp"
#include "trefoil/gauge_field.hpp"

namespace trefoil::io {
namespace {

using Sets = std::vector<std::vector<Field>>;

constexpr int archive_version = 1;
constexpr std::string_view field_record = "trefoil-field";
constexpr std::string_view index_record = "trefoil-archive";
constexpr std::string_view crc_record = "trefoil-archive-crc";

std::string crc_of(std::string_view bytes) {
  return text("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string shape_of(const Coordinate& extents, int components) {
  return text("{} components on {}", components, to_string(extents));
}

std::string shape_of(const Field& field) { return shape_of(field.lattice().global(), field.space().components); }

void read_field(const SiteArray& array, const Checksum& stated, const Field& field, const std::string& name) {
  const auto use = [&](std::span<Complex> values, std::int64_t first_site) { upload(field, values, first_site); };
  require_checksum(array.path + ", " + name, stated, read_sites(array, field.lattice(), stated.kind, use));
}

/// All of an archive but the values of its fields.
struct Contents {
  explicit Contents(const std::string& path) {
    const InputFile input(path);
    if (!is_lime(input)) refuse(path, "it is not a LIME file; name a file that Trefoil saved for this purpose");
    const LimeFile file(input);
    const std::vector<LimeRecord>& records = file.records();
    const auto found = std::ranges::find(records, index_record, &LimeRecord::type);
    if (found == records.end()) {
      refuse(path, "it has no record {}; it is truncated, or Trefoil did not save it for this purpose", index_record);
    }
    const std::string json = input.read(found->offset, found->bytes);
    if (file.text_about(records.back(), {crc_record}) != crc_of(json)) {
      refuse(path, "its record {} fails its checksum; it is damaged, so fetch or write it again", index_record);
    }
    index = Json::parse(json);
    if (index.at("version") != archive_version) {
      refuse(path, "its format has the version {}, and this release reads {}; use the release that wrote it",
             index.at("version").dump(), archive_version);
    }
    for (const LimeRecord& record : records) {
      if (record.type == field_record) offsets.push_back(record.offset);
    }
    std::size_t listed = 0;
    for (const Json& set : index.at("sets")) listed += set.size();
    if (offsets.size() != listed) {
      refuse(path, "it holds {} of its {} fields; it is damaged, so fetch or write it again", offsets.size(), listed);
    }
    if (!file.fields().empty()) links = read_ildg_header(file, std::nullopt);
  }

  Json index;
  std::vector<std::uint64_t> offsets;
  std::optional<GaugeHeader> links;
};

class LimeArchives final : public Archives {
 public:
  explicit LimeArchives(Context& context) : context_(context) {}

  void write(const std::string& path, const std::string& kind, const Snapshot& contents,
             const std::optional<Field>& links) const override {
    OutputFile file(path, context_.communicator());
    if (links) write_ildg(file, *links, {}, context_.service<GaugeKernels>()->plaquette(*links));
    Json index = {{"version", archive_version}, {"kind", kind}, {"state", contents.state}, {"sets", Json::array()}};
    for (const std::vector<Field>& set : contents.sets) {
      Json& entries = index["sets"].emplace_back(Json::array());
      for (const Field& field : set) entries.push_back(append(file, field));
    }
    const std::string json = index.dump();
    file.append(lime_record(index_record, json, Place::first) + lime_record(crc_record, crc_of(json), Place::last));
    file.commit();
  }

  Json read_state(const std::string& path, const std::string& kind) const override {
    const Json index = open(path).index;
    if (index.at("kind") != kind) {
      refuse(path, "it is of the kind {}, and \"{}\" is needed; name another file", index.at("kind").dump(), kind);
    }
    return index.at("state");
  }

  void require_fit(const std::string& path, const Sets& sets) const override { compare(path, open(path), sets); }

  void read(const std::string& path, const Sets& sets, const std::optional<Field>& links) const override {
    const Contents contents = open(path);
    if (!links || !sets.empty()) compare(path, contents, sets);
    if (links) {
      if (!contents.links) refuse(path, "it holds no links; name another file");
      const SiteArray& array = contents.links->array;
      if (const std::string stored = shape_of(array.extents, array.components); stored != shape_of(*links)) {
        refuse(path, "its links have {}, and the job's have {}; name another file", stored, shape_of(*links));
      }
      read_field(array, contents.links->checksum, *links, "links");
    }
    auto offset = contents.offsets.begin();
    for (std::size_t s = 0; s < sets.size(); ++s) {
      for (std::size_t i = 0; i < sets[s].size(); ++i) {
        const Field& field = sets[s][i];
        const Json& entry = contents.index["sets"][s][i];
        read_field({path, *offset++, field.lattice().global(), field.space().components, {entry.at("bits")}},
                   {Checksum::Kind::scidac, entry.at("checksum").at(0), entry.at("checksum").at(1)}, field,
                   text("field {} of set {}", i, s));
      }
    }
  }

 private:
  /// Returns the field's entry in the index.
  static Json append(OutputFile& file, const Field& field) {
    const Space& space = field.space();
    if (space.sites != Sites::all || space.precision == Precision::half) {
      throw std::invalid_argument("an archive cannot hold a field of " + to_string(space));
    }
    const Encoding encoding{space.precision == Precision::double_ ? 64 : 32};
    const std::uint64_t numbers = volume(field.lattice().global()) * space.components;
    file.append(lime_header(field_record, numbers * encoding.complex_bytes(), Place::alone));
    const Checksum sum = file.append(field, encoding, Checksum::Kind::scidac);
    return {{"shape", shape_of(field)}, {"bits", encoding.bits}, {"checksum", {sum.a, sum.b}}};
  }

  static void compare(const std::string& path, const Contents& contents, const Sets& sets) {
    constexpr std::string_view remedy = "use the settings that it was saved with, or name another file";
    const Json& stored = contents.index.at("sets");
    if (stored.size() != sets.size()) {
      refuse(path, "it has {} sets of fields, and the job needs {}; {}", stored.size(), sets.size(), remedy);
    }
    for (std::size_t s = 0; s < sets.size(); ++s) {
      if (stored[s].size() != sets[s].size()) {
        refuse(path, "its set {} has {} fields, and the job needs {}; {}", s, stored[s].size(), sets[s].size(), remedy);
      }
      for (std::size_t i = 0; i < sets[s].size(); ++i) {
        if (const std::string shape = stored[s][i].at("shape"); shape != shape_of(sets[s][i])) {
          refuse(path, "its set {} has {}, and the job needs {}; {}", s, shape, shape_of(sets[s][i]), remedy);
        }
      }
    }
  }

  Contents open(const std::string& path) const {
    std::optional<Contents> contents;
    fail_together(context_.communicator(), [&] { contents.emplace(path); });
    return std::move(contents).value();
  }

  Context& context_;
};

TREFOIL_SERVICE(Archives::service, LimeArchives);

}  // namespace
}  // namespace trefoil::io
