// Where a gauge field comes from, as its file states it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trefoil::io {

struct Provenance {
  std::optional<int> trajectory;
  std::string chain;   ///< One word that identifies a Markov chain of Trefoil; empty if unknown.
  std::string action;  ///< One line of text; empty if unknown.

  bool operator==(const Provenance&) const = default;
};

/// An ability of a gauge node that has read its links from a file.
class StatesProvenance {
 public:
  /// What the file states; nothing once the links have changed.
  virtual Provenance provenance() const = 0;

 protected:
  ~StatesProvenance() = default;
};

/// Empty for a file that is no gauge file or states none. It reads only headers, never throws, and is not collective.
std::optional<Provenance> read_provenance(const std::string& path);

/// Text for an XML element or a NERSC value. What either gives a meaning to becomes a character reference, as "&#61;"
/// for "=". Headers have a limit, so text beyond 32 KiB gives way to "...".
std::string to_header_text(std::string_view words);
std::string from_header_text(std::string_view stored);

}  // namespace trefoil::io
