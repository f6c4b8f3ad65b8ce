// Polynomial acceleration for a Hermitian operator:
//
//   p(A) = T_d((near + far - 2 A) / (far - near))
//
// stays within [-1, 1] on the window between `near` and `far`, and rises steeply beyond `near`, where the wanted
// eigenvalues lie. The degree is odd, so an eigenvalue beyond `far` becomes negative and is never taken for one of
// them.
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil::eigen {

class Chebyshev {
 public:
  /// For wanted eigenvalues from `first` to `last`, and others up to `far`. The degree is at most `largest_degree`,
  /// and low enough that rounding errors along the first do not drown the last.
  Chebyshev(double first, double last, double far, int largest_degree);

  int degree() const { return degree_; }
  double near() const { return near_; }
  double far() const { return far_; }

  /// out = p(A) in
  void apply(const Operator& op, Fields out, Fields in) const;

  /// The x with p(x) = value, if that is above 1; otherwise `near`.
  double inverse(double value) const;

 private:
  double near_;
  double far_;
  int degree_;
};

}  // namespace trefoil::eigen
