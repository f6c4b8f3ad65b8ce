// Archives: an optional ILDG field, a record for each other field, and last an index in JSON with its CRC-32.
#include <zlib.h>

#include <algorithm>

#include "ildg.hpp"
#include "lime_writer.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/json_text.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/file/archive.hpp"
#include "trefoil/gauge/gauge_field.hpp"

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

class LaterVersion : public InputError {
 public:
  using InputError::InputError;
};

/// What the index says of a field, and where the field is.
struct StoredField {
  std::string shape;
  Encoding encoding;
  Checksum checksum;
  LimeRecord record;
};

/// All of an archive but the values of its fields.
struct Contents {
  explicit Contents(const std::string& path) {
    const InputFile input(path);
    if (!is_lime(input)) refuse(path, "it is not a LIME file; name a file that Trefoil saved for this purpose");
    const LimeFile file(input);
    try {
      const Json index = read_index(input, file);
      if (index.at("version") != archive_version) {
        throw LaterVersion(
            text("{}: its format has the version {}, and this release reads {}; use the release that wrote it", path,
                 printable(index.at("version").dump()), archive_version));
      }
      kind = index.at("kind");
      state = index.at("state");
      if (!state.is_object()) refuse_index(path, "its state is no object");
      list_fields(file, index.at("sets"));
    } catch (const Json::exception& error) {
      refuse_index(path, json_reason(error));
    }
    if (!file.fields().empty()) links = read_ildg_header(file, std::nullopt);
  }

  std::string kind;
  Json state;
  std::vector<std::vector<StoredField>> sets;
  std::optional<GaugeHeader> links;

 private:
  [[noreturn]] static void refuse_index(const std::string& path, std::string_view cause) {
    refuse(path, "its record {} is unreadable ({}); it is damaged, so fetch or write it again", index_record, cause);
  }

  static Json read_index(const InputFile& input, const LimeFile& file) {
    const std::string& path = input.path();
    const auto found = std::ranges::find(file.records(), index_record, &LimeRecord::type);
    if (found == file.records().end()) {
      refuse(path, "it has no record {}; it is truncated, or Trefoil did not save it for this purpose", index_record);
    }
    if (found->bytes > limits::archive_index_bytes) {
      refuse_index(path, text("it has {} bytes, and the limit is {}", found->bytes, limits::archive_index_bytes));
    }
    const std::string json = input.read(found->offset, found->bytes);
    if (file.text_about(file.records().back(), {crc_record}) != crc_of(json)) {
      refuse(path, "its record {} fails its checksum; it is damaged, so fetch or write it again", index_record);
    }
    try {
      return parse_json(json);
    } catch (const InputError& error) {
      refuse_index(path, error.what());
    }
  }

  void list_fields(const LimeFile& file, const Json& listed) {
    std::vector<LimeRecord> records = file.records();
    std::erase_if(records, [](const LimeRecord& record) { return record.type != field_record; });
    std::size_t count = 0;
    for (const Json& set : listed) count += set.size();
    if (records.size() != count) {
      refuse(file.path(), "it holds {} of its {} fields; it is damaged, so fetch or write it again", records.size(),
             count);
    }
    auto record = records.begin();
    for (const Json& set : listed) {
      std::vector<StoredField>& fields = sets.emplace_back();
      for (const Json& entry : set) {
        const Json& bits = entry.at("bits");
        const Json& sum = entry.at("checksum");
        if ((bits != 32 && bits != 64) || !sum.at(0).is_number_unsigned() || !sum.at(1).is_number_unsigned()) {
          refuse_index(file.path(), "a field needs 32 or 64 bits, and a checksum");
        }
        fields.push_back({entry.at("shape"), {bits}, {Checksum::Kind::scidac, sum[0], sum[1]}, *record++});
      }
    }
  }
};

SiteArray array_of(const std::string& path, const StoredField& stored, const Field& field) {
  return {path, stored.record.offset, field.lattice().global(), field.space().components, stored.encoding};
}

/// The ranks take turns with runs of sites, so this needs no lattice that fits the process grid.
void verify_sites(const std::string& path, const LimeRecord& record, std::size_t site_bytes, const Checksum& stated,
                  Communicator& communicator) {
  constexpr std::size_t run_bytes = std::size_t{4} << 20U;
  if (site_bytes == 0 || site_bytes > record.bytes || record.bytes % site_bytes != 0) {
    refuse(path, "a field's {} bytes do not fit its shape; it is damaged, so fetch or write it again", record.bytes);
  }
  const std::uint64_t sites = record.bytes / site_bytes;
  const std::uint64_t run = std::max<std::size_t>(1, run_bytes / site_bytes);
  RunningChecksum sum(stated.kind, site_bytes, std::endian::big);
  fail_together(communicator, [&] {
    const InputFile file(path);
    file.require_reaches(record.offset + record.bytes, "a field");
    for (std::uint64_t first = run * communicator.rank(); first < sites; first += run * communicator.size()) {
      const std::string bytes =
          file.read(record.offset + first * site_bytes, std::min(run, sites - first) * site_bytes);
      for (std::size_t n = 0; n < bytes.size() / site_bytes; ++n) {
        sum.add(reinterpret_cast<const std::byte*>(&bytes[n * site_bytes]), first + n);
      }
    }
  });
  require_checksum(path, stated, sum.total(communicator));
}

void verify(const std::string& path, const Contents& contents, Communicator& communicator) {
  if (contents.links) {
    const SiteArray& array = contents.links->array;
    verify_sites(path, {"", array.offset, array.bytes()}, array.site_bytes(), contents.links->checksum, communicator);
  }
  for (const std::vector<StoredField>& set : contents.sets) {
    for (const StoredField& field : set) {
      const auto components = parse_number<std::uint16_t>(field.shape.substr(0, field.shape.find(' ')));
      verify_sites(path, field.record, components.value_or(0) * field.encoding.complex_bytes(), field.checksum,
                   communicator);
    }
  }
}

class LimeArchives final : public Archives {
 public:
  explicit LimeArchives(Context& context) : context_(context) {}

  void write(const std::string& path, const std::string& kind, const Snapshot& contents,
             const std::optional<Field>& links) const override {
    write_all(path, kind, contents, links, {});
  }

  void write_labelled(const std::string& path, const std::string& kind, const Snapshot& contents, const Field& links,
                      const ChainLabel& label) const override {
    write_all(path, kind, contents, links, {label.trajectory, label.chain, label.action});
  }

  Json read_state(const std::string& path, const std::string& kind) const override {
    const Contents contents = open(path);
    if (contents.kind != kind) {
      refuse(path, R"(it is of the kind "{}", and "{}" is needed; name another file)", printable(contents.kind), kind);
    }
    return contents.state;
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
    for (std::size_t s = 0; s < sets.size(); ++s) {
      for (std::size_t i = 0; i < sets[s].size(); ++i) {
        const StoredField& stored = contents.sets[s][i];
        read_field(array_of(path, stored, sets[s][i]), stored.checksum, sets[s][i], text("field {} of set {}", i, s));
      }
    }
  }

  std::optional<std::string> damage_of(const std::string& path) const override {
    Communicator& communicator = context_.communicator();
    try {
      std::optional<Contents> contents;
      fail_together(communicator, [&] {
        try {
          contents.emplace(path);
        } catch (const LaterVersion&) {  // NOLINT(bugprone-empty-catch): this release cannot judge it
        }
      });
      if (contents) verify(path, *contents, communicator);
      return std::nullopt;
    } catch (const InputError& error) {
      return error.what();
    }
  }

 private:
  void write_all(const std::string& path, const std::string& kind, const Snapshot& contents,
                 const std::optional<Field>& links, const Provenance& provenance) const {
    OutputFile file(path, context_.communicator());
    if (links) write_ildg(file, *links, {}, context_.service<GaugeKernels>()->plaquette(*links), provenance);
    Json index = {{"version", archive_version}, {"kind", kind}, {"state", contents.state}, {"sets", Json::array()}};
    for (const std::vector<Field>& set : contents.sets) {
      Json& entries = index["sets"].emplace_back(Json::array());
      for (const Field& field : set) entries.push_back(append(file, field));
    }
    const std::string json = index.dump();
    file.append(lime_record(index_record, json, Place::first) + lime_record(crc_record, crc_of(json), Place::last));
    file.commit();
  }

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
    const auto& stored = contents.sets;
    if (stored.size() != sets.size()) {
      refuse(path, "it has {} sets of fields, and the job needs {}; {}", stored.size(), sets.size(), remedy);
    }
    for (std::size_t s = 0; s < sets.size(); ++s) {
      if (stored[s].size() != sets[s].size()) {
        refuse(path, "its set {} has {} fields, and the job needs {}; {}", s, stored[s].size(), sets[s].size(), remedy);
      }
      for (std::size_t i = 0; i < sets[s].size(); ++i) {
        const StoredField& field = stored[s][i];
        if (const std::string needed = shape_of(sets[s][i]); field.shape != needed) {
          refuse(path, "its set {} has {}, and the job needs {}; {}", s, printable(field.shape), needed, remedy);
        }
        if (const std::uint64_t bytes = array_of(path, field, sets[s][i]).bytes(); bytes != field.record.bytes) {
          refuse(path, "field {} of its set {} has {} bytes, not {}; it is damaged, so fetch or write it again", i, s,
                 field.record.bytes, bytes);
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
