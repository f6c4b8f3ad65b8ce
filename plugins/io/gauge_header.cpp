#include "gauge_header.hpp"

#include <algorithm>

#include "ildg.hpp"
#include "lime.hpp"
#include "milc.hpp"
#include "nersc.hpp"
#include "openqcd.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::io {
namespace {

/// Whether the last link along time is zero, and another at the same site is not, as it would be in a file that ends in
/// zeros.
bool ends_open(const InputFile& file, const GaugeHeader& header) {
  const std::size_t link_bytes = header.array.site_bytes() / dimensions;
  const auto is_zero = [&](int from_end) {
    std::vector<Complex> link(header.array.components / dimensions);
    const std::string bytes = file.read(header.array.end() - from_end * link_bytes, link_bytes);
    header.array.encoding.decode(std::as_bytes(std::span(bytes)), link);
    return std::ranges::count(link, 0.0) == std::ssize(link);
  };
  if (header.order == LinkOrder::odd_sites) return is_zero(8) && !is_zero(6);
  return header.order == LinkOrder::xyzt ? is_zero(1) && !is_zero(2) : is_zero(4) && !is_zero(1);
}

std::vector<GaugeHeader> recognise(const InputFile& file, const std::optional<Coordinate>& lattice, int field) {
  if (is_lime(file)) return {read_ildg_header(LimeFile(file), lattice, field)};
  if (field > 0) refuse(file.path(), "only a LIME file can hold several fields; leave \"field\" out");
  if (is_nersc(file)) return {read_nersc_header(file)};
  if (is_milc(file)) return {read_milc_header(file)};
  file.require_reaches(openqcd_header_bytes, "the shortest header of any format");
  if (is_openqcd_or_ddalphaamg(file)) return read_openqcd_and_ddalphaamg_headers(file);
  refuse(file.path(),
         "its format is none of ILDG, SciDAC, NERSC, MILC, openQCD and DDalphaAMG; name a gauge file, "
         "and unpack it if it is compressed");
}

}  // namespace

std::optional<StatedValue> StatedValue::parse(std::string_view word) {
  const auto value = parse_number<double>(word);
  if (!value) return std::nullopt;
  // 6.350056e-01 has the resolution 0.000001e-01.
  std::string unit(word);
  const auto mantissa_end = std::ranges::find_if(unit, [](char letter) { return letter == 'e' || letter == 'E'; });
  std::replace_if(
      unit.begin(), mantissa_end, [](char letter) { return letter != '.'; }, '0');
  if (mantissa_end[-1] == '0') mantissa_end[-1] = '1';
  return StatedValue{*value, parse_number<double>(unit).value_or(0)};
}

std::vector<GaugeHeader> read_gauge_headers(const std::string& path, const std::optional<std::string>& format,
                                            const std::optional<Coordinate>& lattice, int field) {
  const InputFile file(path);
  std::vector<GaugeHeader> all = recognise(file, lattice, field);
  for (GaugeHeader& header : all) header.open = ends_open(file, header);
  if (std::ranges::any_of(all, &GaugeHeader::open))
    std::erase_if(all, [](const GaugeHeader& header) { return !header.open; });
  std::vector<GaugeHeader> headers = all;

  // One reader serves ILDG and SciDAC, and many files are both.
  const auto reader = [](const std::string& name) { return name == "scidac" ? "ildg" : name; };
  if (format) {
    std::erase_if(headers, [&](const GaugeHeader& header) { return reader(header.format) != reader(*format); });
    if (headers.empty()) {
      refuse(path, "its format is {}, not {}; correct \"format\" or leave it out", formats_of(all), *format);
    }
  }
  if (lattice) {
    const Coordinate stated = headers.front().array.extents;
    std::erase_if(headers, [&](const GaugeHeader& header) { return header.array.extents != *lattice; });
    if (headers.empty()) {
      refuse(path, "its extents are {}, not {}; correct \"lattice\" or leave it out", to_string(stated),
             to_string(*lattice));
    }
  }
  return headers;
}

std::uint64_t trailing_bytes(const InputFile& file, const SiteArray& array, const std::string& part) {
  file.require_reaches(array.end(), part);
  const std::uint64_t excess = file.size() - array.end();
  const std::uint64_t thinnest_slice = array.bytes() / std::ranges::max(array.extents);
  if (excess >= thinnest_slice && !trimmed(file.read(array.end(), limits::text_record_bytes)).empty()) {
    refuse(file.path(),
           "it has {} bytes, but {} ends at byte {}; its header does not describe its data, so correct that, or split "
           "the file if it joins several",
           file.size(), part, array.end());
  }
  return excess;
}

std::string formats_of(const std::vector<GaugeHeader>& headers) {
  std::vector<std::string> names(headers.size());
  std::ranges::transform(headers, names.begin(), &GaugeHeader::format);
  return join(names);
}

}  // namespace trefoil::io
