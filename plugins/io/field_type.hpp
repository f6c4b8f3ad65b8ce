// What a field in a LIME file holds. Every writer has type names of its own, and some say nothing, so sizes count too.
#pragma once

#include "lime.hpp"

namespace trefoil::io {

struct FieldType {
  enum class Kind { links, fermions, other };

  Kind kind;
  std::string name;             ///< SciDAC's datatype; empty if none is stated.
  std::int64_t site_bytes = 0;  ///< 0 if not stated.

  /// For a message: `a field of the type "QDP_F_Complex", with 8 bytes a site`.
  std::string description() const;
};

/// A field of which nothing is stated counts as links.
FieldType type_of(const LimeFile& file, const LimeRecord& field);

std::vector<LimeRecord> fields_of(const LimeFile& file, FieldType::Kind kind);

/// tmLQCD's description of a source or propagator; empty if there is none.
std::string etmc_format_of(const LimeFile& file, const LimeRecord& field);

}  // namespace trefoil::io
