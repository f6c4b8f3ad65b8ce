#include "gauge_header.hpp"

#include <algorithm>
#include <cmath>

#include "ildg.hpp"
#include "lime.hpp"

namespace trefoil::io {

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

std::vector<GaugeHeader> read_gauge_headers(const std::string& path, const std::optional<std::string>& /*format*/,
                                            const std::optional<Coordinate>& lattice) {
  const InputFile file(path);
  if (file.read(0, 4) != lime_magic) refuse(path, "it is not an ILDG or SciDAC file");
  const GaugeHeader header = read_ildg_header(LimeFile(file), lattice);
  if (lattice && *lattice != header.array.extents) {
    refuse(path, "its extents are {}, but \"lattice\" says {}; correct that key or leave it out",
           to_string(header.array.extents), to_string(*lattice));
  }
  return {header};
}

}  // namespace trefoil::io
