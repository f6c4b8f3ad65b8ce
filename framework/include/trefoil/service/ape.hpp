// The kernels that smear links by projection. P[M] is the W in SU(3) with the largest Re tr W^dagger M, and the staples
// C are those of smearing.hpp. With n staples in the sum,
//
//   ape   V = P[(1 - alpha) U + alpha / n C]
//
// HYP nests such steps, so that a link reaches no further than the hypercubes that it lies in. With S a set of
// directions that does not hold d, V_d = V_d^{}, and V_d^S = U_d if S holds all others,
//
//   hyp   V_d^S = P[(1 - alpha_|S|) U_d + alpha_|S| / n sum_{e != d, not in S} staples of V_d^{S + e} and V_e^{S + d}]
#pragma once

#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

struct ApeStep {
  double alpha;
  int directions = dimensions;  ///< d and e run over so many. With 3, U_t stays as it is and enters no staple.
};

struct HypStep {
  std::vector<double> alpha;  ///< From the outermost level on: three in all directions, and two in space.

  int directions() const { return static_cast<int>(alpha.size()) + 1; }
};

/// A service of each backend: `context.service<ApeKernels>()`. v and u are different fields of links in SU(3). Every
/// call is collective.
class ApeKernels : public Component {
 public:
  static constexpr const char* service = "ape_kernels";

  /// Its temporary memory is one border of depth 1.
  virtual void ape(const Field& v, const Field& u, ApeStep step) const = 0;

  /// Its temporary memory is three fields for each inner level. With halos, it is one field, and a border of depth 1
  /// for each of those and for u.
  virtual void hyp(const Field& v, const Field& u, const HypStep& step) const = 0;
};

}  // namespace trefoil
