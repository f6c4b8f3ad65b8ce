// The ability that lets multigrid coarsen an operator.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "trefoil/field/field.hpp"

namespace trefoil {

/// A gamma_5 that is diagonal: -1 to the power component / run, and with `by_parity` also negated on odd sites.
struct Chirality {
  int run;
  bool by_parity = false;

  /// 1 if gamma_5 is the unit matrix on fields of so many components, and otherwise 2.
  int kinds(int components) const { return by_parity || run < components ? 2 : 1; }
  /// 0 for gamma_5 = +1, and 1 for -1.
  constexpr int of(int component, int part) const { return (component / run + (by_parity ? part : 0)) % 2; }

  bool operator==(const Chirality&) const = default;
};

/// What the entries of an operator are made from. Operators whose origins are equal are the same matrix.
struct Origin {
  const void* links;          ///< The address of the gauge field, or of whatever stands in its place,
  std::uint64_t version;      ///< and its version.
  std::string_view kind;      ///< Names the formula.
  std::vector<double> hops;   ///< The parameters of the hops,
  std::vector<double> local;  ///< and those of the site-local term alone.

  bool same_hops(const Origin& other) const {
    return links == other.links && version == other.version && kind == other.kind && hops == other.hops;
  }

  bool operator==(const Origin&) const = default;
};

/// An operator on all sites that is a site-local term plus hops H to the nearest neighbours, with
/// gamma_5 H gamma_5 = H^dagger. The site-local term may be anything.
class Stencil {
 public:
  /// The one term of out = M in that brings `in` from x + step direction to x. `step` is +1 or -1.
  virtual void hop(Fields out, Fields in, int direction, int step) const = 0;

  virtual Chirality chirality() const = 0;
  virtual Origin origin() const = 0;

  /// The t of a twisted mass i t gamma_5 in the site-local term: what a mu factor multiplies.
  virtual double twist() const { return 0; }

 protected:
  ~Stencil() = default;
};

}  // namespace trefoil
