#include "nersc.hpp"

#include <map>
#include <sstream>

#include "link_trace.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {
namespace {

class NerscKeys {
 public:
  explicit NerscKeys(const InputFile& file) : path_(file.path()) {
    std::istringstream lines(file.read(0, limits::nersc_header_bytes));
    for (std::string line; std::getline(lines, line);) {
      end_ += line.size() + 1;
      if (upper_case(trimmed(line)) == "END_HEADER") return;
      const std::string_view words = line;
      if (const std::size_t sign = words.find('='); sign != std::string_view::npos) {
        values_.emplace(upper_case(trimmed(words.substr(0, sign))), trimmed(words.substr(sign + 1)));
      }
    }
    refuse(path_,
           "its header has no END_HEADER within {} bytes; it is truncated or damaged, so fetch or write it again",
           limits::nersc_header_bytes);
  }

  std::uint64_t end() const { return end_; }
  bool has(const std::string& key) const { return values_.contains(key); }
  std::string value_or(const std::string& key, const std::string& otherwise) const {
    return has(key) ? values_.at(key) : otherwise;
  }

  /// A value that is one of a few names: in capitals, and without what some writers put between its parts.
  std::string name_or(const std::string& key, const std::string& otherwise) const {
    std::string name = upper_case(value_or(key, otherwise));
    std::erase_if(name, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return name;
  }

  /// `parse` gives an optional.
  template <class Parse>
  auto parsed(const std::string& key, const Parse& parse) const {
    if (!has(key)) refuse(path_, "its header lacks {}; add that line", key);
    const auto value = parse(values_.at(key));
    if (!value)
      refuse(path_, "its header says {} = {}, which is not a number; correct it", key, printable(values_.at(key)));
    return *value;
  }

 private:
  std::string path_;
  std::map<std::string, std::string> values_;
  std::uint64_t end_ = 0;
};

int nersc_rows(const std::string& path, const NerscKeys& keys) {
  const std::string datatype = keys.name_or("DATATYPE", "");
  if (datatype == "4DSU3GAUGE" || datatype == "4DSU3GAUGE2X3") return 2;
  if (datatype == "4DSU3GAUGE3X3") return 3;
  refuse(path, "its DATATYPE is \"{}\"; only SU(3) gauge fields are supported, as 4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3",
         printable(keys.value_or("DATATYPE", "")));
}

/// Writers disagree on the byte order of a plain IEEE32 or IEEE64. In the right one, the first row has unit length.
std::endian order_of_first_row(const InputFile& file, std::uint64_t offset, int bits) {
  const Encoding little{bits, std::endian::little};
  std::array<Complex, 3> row;
  file.require_reaches(offset + row.size() * little.complex_bytes(), "its first link");
  const std::string bytes = file.read(offset, row.size() * little.complex_bytes());
  little.decode(std::as_bytes(std::span(bytes)), row);
  const double length = std::norm(row[0]) + std::norm(row[1]) + std::norm(row[2]);
  return std::abs(length - 1) < 1e-3 ? std::endian::little : std::endian::big;
}

Encoding nersc_encoding(const InputFile& file, const NerscKeys& keys) {
  const std::string name = keys.name_or("FLOATING_POINT", "IEEE32");
  for (const int bits : {32, 64}) {
    if (name == text("IEEE{}BIG", bits)) return {bits, std::endian::big};
    if (name == text("IEEE{}LITTLE", bits)) return {bits, std::endian::little};
    if (name == text("IEEE{}", bits)) return {bits, order_of_first_row(file, keys.end(), bits)};
  }
  refuse(file.path(), "its FLOATING_POINT is \"{}\"; only IEEE32 and IEEE64 are supported, BIG or LITTLE",
         printable(name));
}

Provenance provenance_of(const NerscKeys& keys) {
  // Grid requires a SEQUENCE_NUMBER, so Trefoil writes one also for a field of no trajectory.
  const bool ours = keys.value_or("CREATOR", "") == "Trefoil";
  return {parse_number<int>(keys.value_or(ours ? "TREFOIL_TRAJECTORY" : "SEQUENCE_NUMBER", "")),
          from_header_text(keys.value_or("TREFOIL_CHAIN", "")), from_header_text(keys.value_or("TREFOIL_ACTION", ""))};
}

/// Its length depends on neither the checksum nor the link trace.
std::string nersc_header_text(const Coordinate& extents, int bits, double plaquette, double link_trace,
                              const Checksum& checksum, const Provenance& provenance) {
  std::string lines = "BEGIN_HEADER\nHDR_VERSION = 1.0\nDATATYPE = 4D_SU3_GAUGE_3x3\nSTORAGE_FORMAT = 1.0\n";
  for (int d = 0; d < dimensions; ++d) lines += text("DIMENSION_{} = {}\n", d + 1, extents[d]);
  for (int d = 0; d < dimensions; ++d) lines += text("BOUNDARY_{} = PERIODIC\n", d + 1);
  lines += text("SEQUENCE_NUMBER = {}\n", provenance.trajectory.value_or(0));
  if (provenance.trajectory) lines += text("TREFOIL_TRAJECTORY = {}\n", *provenance.trajectory);
  if (!provenance.chain.empty()) lines += text("TREFOIL_CHAIN = {}\n", to_header_text(provenance.chain));
  if (!provenance.action.empty()) lines += text("TREFOIL_ACTION = {}\n", to_header_text(provenance.action));
  return lines + text(
                     "LINK_TRACE = {: .18f}\nPLAQUETTE = {:.15f}\nCHECKSUM = {}\nCREATOR = Trefoil\n"
                     "FLOATING_POINT = IEEE{}BIG\nEND_HEADER\n",
                     link_trace, plaquette, checksum.hex(), bits);
}

}  // namespace

bool is_nersc(const InputFile& file) { return upper_case(trimmed(file.read(0, 64))).starts_with("BEGIN_HEADER"); }

GaugeHeader read_nersc_header(const InputFile& file) {
  const NerscKeys keys(file);
  const int rows = nersc_rows(file.path(), keys);
  Coordinate extents{};
  for (int d = 0; d < dimensions; ++d) {
    extents[d] = keys.parsed(text("DIMENSION_{}", d + 1), parse_number<int>);
    // ANTIPERIODIC speaks of the fermions. Only the links tell whether they hold that sign.
    const std::string boundary = keys.name_or(text("BOUNDARY_{}", d + 1), "PERIODIC");
    if (boundary != "PERIODIC" && boundary != "ANTIPERIODIC") {
      refuse(file.path(), "its boundary in {} is {}; only periodic gauge fields are supported", axis_names[d],
             printable(boundary));
    }
  }
  require_plausible(file.path(), extents);

  GaugeHeader header{"nersc", {file.path(), keys.end(), extents, 12 * rows, nersc_encoding(file, keys)}};
  header.trailing_bytes = trailing_bytes(file, header.array, "a field on " + to_string(extents));
  header.provenance = provenance_of(keys);
  if (keys.has("CHECKSUM")) header.checksum = {Checksum::Kind::nersc, keys.parsed("CHECKSUM", parse_hex)};
  if (keys.has("PLAQUETTE")) header.plaquette = keys.parsed("PLAQUETTE", StatedValue::parse);
  return header;
}

Provenance read_nersc_provenance(const InputFile& file) { return provenance_of(NerscKeys(file)); }

Checksum write_nersc(OutputFile& file, const Field& links, Encoding encoding, double plaquette,
                     const Provenance& provenance) {
  const Coordinate& extents = links.lattice().global();
  file.append(nersc_header_text(extents, encoding.bits, plaquette, 0, {Checksum::Kind::nersc}, provenance));
  LinkTrace trace(encoding);
  const Checksum checksum = file.append(links, encoding, Checksum::Kind::nersc, std::ref(trace));
  const double link_trace = trace.mean(links.lattice());
  file.overwrite(0, nersc_header_text(extents, encoding.bits, plaquette, link_trace, checksum, provenance));
  return checksum;
}

}  // namespace trefoil::io
