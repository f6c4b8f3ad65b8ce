// The kernels that smear links. With the staples C and the traceless anti-Hermitian part TA,
//
//   C_d(x) = sum_{e != d} U_e(x) U_d(x + e) U_e(x + d)^dagger + U_e(x - e)^dagger U_d(x - e) U_e(x - e + d)
//   stout    V = exp(rho TA(C U^dagger)) U
#pragma once

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

struct StoutStep {
  double rho;
  int directions = dimensions;  ///< d and e run over so many. With 3, U_t stays as it is and enters no staple.
};

/// A service of each backend: `context.service<SmearingKernels>()`. Fields have the space of the links, and are all
/// different. The links are in SU(3), and forces are as in force_term.hpp. Every call is collective.
class SmearingKernels : public Component {
 public:
  static constexpr const char* service = "smearing_kernels";

  /// Its temporary memory is one border of depth 1.
  virtual void stout(const Field& v, const Field& u, StoutStep step) const = 0;

  /// If `force_on_v` is the force of S(V), adds that of S(V(U)) to `force_on_u`. Its temporary memory is one field and
  /// two borders of depth 1.
  virtual void add_stout_force(const Field& force_on_u, const Field& u, const Field& force_on_v,
                               StoutStep step) const = 0;
};

}  // namespace trefoil
