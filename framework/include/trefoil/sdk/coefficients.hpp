// A kernel's side of a Coefficient.
#pragma once

#include "trefoil/field/scalars.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::sdk {

/// A Coefficient for the fields of one chunk. It copies the factors, and points to the numerator and the denominator,
/// which the kernel reads when it runs.
class Coefficients {
 public:
  Coefficients() = default;
  Coefficients(const Coefficient& coefficient, Chunk chunk)
      : numerator_(address(coefficient.numerator, chunk)),
        denominator_(address(coefficient.denominator, chunk)),
        offset_(coefficient.offset) {
    for (int i = 0; i < chunk.count; ++i) {
      const Complex factor = coefficient.factor(chunk.first + i);
      factors_[i] = {factor.real(), factor.imag()};
    }
  }

  /// factor numerator / (denominator + offset) in every lane, or zero if the divisor is zero. `field` counts within the
  /// chunk.
  template <class R>
  TREFOIL_INLINE Cx<R> get(int field) const {
    Cx<double> value = factors_[field];
    if (numerator_ != nullptr) value = value * numerator_[field];
    if (denominator_ != nullptr) {
      const Cx<double> divisor{denominator_[field].re + offset_, denominator_[field].im};
      value = divisor.re == 0 && divisor.im == 0 ? Cx<double>{} : value * inverse(divisor);
    }
    return broadcast<R>(value);
  }

 private:
  static const Cx<double>* address(const std::optional<Scalars>& scalars, Chunk chunk) {
    return scalars ? reinterpret_cast<const Cx<double>*>(scalars->data()) + chunk.first : nullptr;
  }

  Cx<double> factors_[batch_limit] = {};
  const Cx<double>* numerator_ = nullptr;
  const Cx<double>* denominator_ = nullptr;
  double offset_ = 0;
};

}  // namespace trefoil::sdk
