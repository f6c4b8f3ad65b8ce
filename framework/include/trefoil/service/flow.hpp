// The kernels of the gradient flow. With the staples C and TA of smearing.hpp, and R the sum of the paths that close a
// link to its 2 x 1 rectangles,
//
//   dU/dt = Z(U) U,   Z(U) = TA([(1 - 8 c1) C + c1 R] U^dagger).
//
// A step of size h is of third order. With Z_i = h Z(W_i) and W_0 = U,
//
//   W_1 = exp(Z_0 / 4) W_0,   W_2 = exp(8/9 Z_1 - 17/36 Z_0) W_1,   V = exp(3/4 Z_2 - 8/9 Z_1 + 17/36 Z_0) W_2.
#pragma once

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// The action whose gradient is followed.
struct FlowAction {
  double c1 = 0;                ///< 0 for Wilson's, and -1/12 for Symanzik's.
  int directions = dimensions;  ///< Those that take part. With 3, U_t stays as it is and enters no loop.

  /// Doubles the staples along time of the spatial links on the first and last slice. It needs c1 = 0.
  bool open = false;

  /// How far from a link its loops reach.
  int depth() const { return c1 == 0 ? 1 : 2; }
};

/// A service of each backend: `context.service<FlowKernels>()`. Fields have the space of the links, which are in SU(3).
/// Every call is collective.
class FlowKernels : public Component {
 public:
  static constexpr const char* service = "flow_kernels";

  /// The complex numbers per site of a field of exponents.
  static constexpr int exponent_components = 16;

  /// Sets v, and leaves `spare` undefined. `spare` may be u. Its temporary memory is one border of the action's depth,
  /// and one field of exponents.
  virtual void step(const Field& v, const Field& spare, const Field& u, double h, FlowAction action) const = 0;

  /// Also sets error = V - exp(2 Z_1 - Z_0) U, the distance from a step of second order. The three fields differ. It
  /// needs a second field of exponents.
  virtual void step_with_error(const Field& v, const Field& error, const Field& u, double h,
                               FlowAction action) const = 0;
};

}  // namespace trefoil
