// Files that hold the state of a computation: a multigrid setup, or a checkpoint.
#pragma once

#include <optional>
#include <string>

#include "trefoil/core/component.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/measure/measurement.hpp"

namespace trefoil {

/// A service: `context.service<Archives>()`. An archive is one LIME file that is independent of the process grid and
/// the backend, and gives back the bits of its fields. With links, it is also an ILDG file. All calls are collective;
/// those that read throw an InputError that names the file and the cause.
class Archives : public Component {
 public:
  static constexpr const char* service = "archives";

  /// Commits the file by one rename. `kind` says what it is for, as in "multigrid setup".
  virtual void write(const std::string& path, const std::string& kind, const Snapshot& contents,
                     const std::optional<Field>& links = std::nullopt) const = 0;

  /// Returns the state, after checking that the file is of this kind. It reads no field.
  virtual Json read_state(const std::string& path, const std::string& kind) const = 0;

  /// Throws unless the file's sets have the sizes, extents and components of these. It reads no field.
  virtual void require_fit(const std::string& path, const std::vector<std::vector<Field>>& sets) const = 0;

  /// Fills the fields, and verifies their checksums. With links and no sets, it reads the links of any archive.
  virtual void read(const std::string& path, const std::vector<std::vector<Field>>& sets,
                    const std::optional<Field>& links = std::nullopt) const = 0;

  /// As `write`, and the file states where its links come from.
  virtual void write_labelled(const std::string& path, const std::string& kind, const Snapshot& contents,
                              const Field& links, const ChainLabel& /*label*/) const {
    write(path, kind, contents, links);
  }

  /// Verifies every checksum, in little memory. Returns a message that names the file and its damage, or nothing for a
  /// file that is whole or of a later version.
  virtual std::optional<std::string> damage_of(const std::string& /*path*/) const { return std::nullopt; }
};

}  // namespace trefoil
