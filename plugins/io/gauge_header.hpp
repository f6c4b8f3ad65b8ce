// What a gauge file says of itself. Each format has a function that reads this, and checks it against the file's size.
#pragma once

#include <optional>
#include <vector>

#include "input_file.hpp"
#include "provenance.hpp"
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

/// By direction.
using Phases = std::array<Complex, dimensions>;
inline constexpr Phases no_phases{1, 1, 1, 1};

struct GaugeHeader {
  std::string format;  ///< As the key `format` names it.
  SiteArray array;
  LinkOrder order = LinkOrder::xyzt;
  Checksum checksum = {};
  Checksum computed_checksum = {};  ///< Of the links, once they are read from a file that states none.
  std::optional<StatedValue> plaquette = std::nullopt;
  /// tmLQCD's stated plaquette can be stale, so there a checksum outranks it. No checksum depends on the extents.
  bool plaquette_binds = true;
  bool states_extents = true;  ///< Otherwise they are the user's.
  int fields = 1;              ///< The gauge fields in the file.
  std::uint64_t trailing_bytes = 0;
  Provenance provenance = {};
  /// The factor that the file has in U_d on the last slice along d. No header states it: the reader finds it.
  Phases boundary = no_phases;
  /// Whether U_t is zero on the last slice. No header states it either.
  bool open = false;

  int rows() const { return array.components / 12; }
  double stated_plaquette() const { return plaquette ? plaquette->value : 0; }
};

/// The ways to read a file, from its content: one, or two if only the plaquette can tell. `format`, `lattice` and
/// `field` are what the user says of it; a conflict with the file is an InputError.
std::vector<GaugeHeader> read_gauge_headers(const std::string& path, const std::optional<std::string>& format,
                                            const std::optional<Coordinate>& lattice, int field = 0);

/// The bytes after an array that should end its file; `part` names it. Refuses the file if it is too short, or if the
/// rest is not blank and could be more of the field.
std::uint64_t trailing_bytes(const InputFile& file, const SiteArray& array, const std::string& part);

/// "openqcd or ddalphaamg"
std::string formats_of(const std::vector<GaugeHeader>& headers);

}  // namespace trefoil::io
