// What a gauge file says of itself. Each format has a function that reads this, and checks it against the file's size.
#pragma once

#include <optional>
#include <vector>

#include "input_file.hpp"
#include "site_array.hpp"

namespace trefoil::io {

/// A number in a header, and the unit of its last digit.
struct StatedValue {
  double value = 0;
  double resolution = 0;

  /// Empty unless `word` is a decimal number.
  static std::optional<StatedValue> parse(std::string_view word);
};

enum class LinkOrder {
  xyzt,
  tzyx,
  odd_sites  ///< openQCD's; see openqcd.hpp. The array has the right size, but another order.
};

struct GaugeHeader {
  std::string format;  ///< As the key `format` names it.
  SiteArray array;
  LinkOrder order = LinkOrder::xyzt;
  Checksum checksum = {};
  std::optional<StatedValue> plaquette = std::nullopt;
  /// tmLQCD's stated plaquette can be stale, so there a checksum outranks it.
  bool plaquette_binds = true;

  int rows() const { return array.components / 12; }
  double stated_plaquette() const { return plaquette ? plaquette->value : 0; }
};

/// The ways to read a file, from its content: one, or two if only the plaquette can tell. `format` and `lattice` are
/// what the user says of it; a conflict with the file is an InputError.
std::vector<GaugeHeader> read_gauge_headers(const std::string& path, const std::optional<std::string>& format,
                                            const std::optional<Coordinate>& lattice);

/// "openqcd or ddalphaamg"
std::string formats_of(const std::vector<GaugeHeader>& headers);

}  // namespace trefoil::io
