#pragma once

#include <functional>

#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil {

/// dS/dt along U(t) = exp(i t P) U, for random momenta P.
struct ForceCheck {
  double derivative;  ///< From the force.
  double finite_difference;
  /// Their difference over the typical size of either, which is the norm of all dS/dw_a; over 1 if that is less.
  double error;
};

/// Calls `action` at t = +-step and +-2 step, for a difference of fourth order. It restores the links bit for bit, and
/// needs two more fields like them.
ForceCheck check_force(const DynamicsKernels& kernels, GaugeField& gauge, const Field& force,
                       const std::function<double()>& action, double step, const RandomStream& stream);

}  // namespace trefoil
