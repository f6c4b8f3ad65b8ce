// The right-hand sides of a propagator.
#pragma once

#include "site_array.hpp"
#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil::io {

/// A node of kind "source". Spaces cover all sites.
class Source : public Node {
 public:
  /// The number of fields. Throws an InputError if they do not fit the space.
  virtual int count(const Space& space) const = 0;

  /// Hands all of this rank's sites of one field to `use`. Collective.
  virtual void generate(int number, const Space& space, const VisitSites& use) const = 0;

  /// Whether the fields are noise that is the same on every configuration.
  virtual bool repeats_noise() const { return false; }
};

}  // namespace trefoil::io
