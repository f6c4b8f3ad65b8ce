// Smearing of quark fields, at the source or at the sink.
#pragma once

#include <cstdint>
#include <optional>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// A node of kind "smearing": a Hermitian map W that acts within each time slice, is periodic, and leaves spin alone.
class QuarkSmearing : public Node {
 public:
  /// Throws an InputError if it cannot act on such fields. It does no field work.
  virtual void require_fit(const Space& space) const = 0;

  /// psi = W psi. With `time`, the caller promises that the fields are zero on all other slices. Collective.
  virtual void apply(Fields psi, std::optional<int> time = std::nullopt) const = 0;

  /// The temporary memory of `apply`.
  virtual std::size_t workspace(const Space& space, std::size_t fields) const = 0;

  /// It changes whenever W does.
  virtual std::uint64_t version() const = 0;
};

}  // namespace trefoil
