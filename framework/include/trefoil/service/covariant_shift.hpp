// One gauge-covariant step of a field, of which a host builds derivatives and displaced operators.
#pragma once

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// A service of each backend.
class CovariantShift : public Component {
 public:
  static constexpr const char* service = "covariant_shift";

  /// out(x) = phase U_d(x) in(x + d) for the step +1, and phase U_d(x - d)^dagger in(x - d) for -1. The two fields are
  /// different and periodic, in double on all sites, and their components are colour vectors. Collective.
  virtual void apply(const Field& out, const Field& in, const Field& links, int direction, int step,
                     Complex phase) const = 0;
};

}  // namespace trefoil
