// The links of HISQ, as far as they are the same for all quarks. With T_e A(x) = U_e(x) A(x + e) U_e(x + d)^dagger for
// links A along d, and sums over both signs of distinct directions other than d,
//
//   F[U] = sum T_e U / 16 + sum T_e T_f U / 64 + sum T_e T_f T_g U / 384
//   V = U / 8 + F[U],   W = V (V^dagger V)^(-1/2),   X = W + F[W] - sum T_e T_e W / 8
#pragma once

#include "trefoil/gauge/link_field.hpp"

namespace trefoil::hisq {

struct SmearedLinks {
  explicit SmearedLinks(std::shared_ptr<const GaugeField> gauge);

  /// The gradient with respect to U, from those with respect to X and W. It changes the latter.
  Field pulled_back(const Field& on_x, const Field& on_w) const;
  /// The temporary memory of `pulled_back`, its result included. It exceeds that of the links themselves.
  std::size_t workspace() const;

  std::shared_ptr<const LinkField> v, w, x;
};

}  // namespace trefoil::hisq
