// Conversions between fields and the arrays of a host program.
#pragma once

#include <array>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// The order of an array of local sites. That of a field on one parity leaves the other parity out.
struct ArrayOrder {
  Coordinate axes = {0, 1, 2, 3};         ///< From the one that counts fastest.
  bool even_odd = false;                  ///< All even sites come first.
  Coordinate directions = {0, 1, 2, 3};   ///< Those of a site's first to last link.
  bool signed_links = false;              ///< U_t is negated on the last time slice of the whole lattice.
  std::array<double, 4> link_theta = {};  ///< Each link along d has the factor exp(i pi theta_d / L_d).
  bool direction_first = false;           ///< Links and momenta are [link][site], and not [site][link].
  bool flavour_first = false;             ///< 24 components are [flavour][site][12], within each parity if `even_odd`.
  bool matrix_momenta = false;            ///< See HostArrays::add_force.

  int reals_per_momentum() const { return matrix_momenta ? 10 : 8; }
};

/// array(x) = factor exp(-i pi sum_d theta_d x_d / L_d) spin field(x), with global x and L.
struct FermionMap {
  using Spin = std::array<std::array<double, 4>, 4>;
  static constexpr Spin same_spin{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};

  Spin spin = same_spin;  ///< Orthogonal. Any other than the unit matrix needs components in twelves.
  std::array<double, 4> theta = {};
  double factor = 1;
};

/// A service of each backend. Fields are in double, on a lattice with even local extents. Arrays lie in the backend's
/// memory, and calls are queued.
class HostArrays : public Component {
 public:
  static constexpr const char* service = "host_arrays";

  virtual void read_fermion(const Field& field, const double* array, const ArrayOrder& order,
                            const FermionMap& map) const = 0;
  virtual void write_fermion(double* array, const Field& field, const ArrayOrder& order,
                             const FermionMap& map) const = 0;

  virtual void read_links(const Field& links, const double* array, const ArrayOrder& order) const = 0;
  virtual void write_links(double* array, const Field& links, const ArrayOrder& order) const = 0;

  /// array[site][link][a] += tr (lambda_a force) / 2, for a force as in force_term.hpp. With `matrix_momenta`,
  /// it adds Re and Im of A_01, A_02 and A_12, then Im A_00, Im A_11, Im A_22 and 0, for A = i force.
  virtual void add_force(double* array, const Field& force, const ArrayOrder& order) const = 0;
};

}  // namespace trefoil
