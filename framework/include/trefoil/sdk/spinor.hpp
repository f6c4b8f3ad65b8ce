// Dirac spinors, with component 3 * spin + colour, in tmLQCD's chiral basis:
//
//   gamma_d = [0 G_d; G_d^dagger 0],   G_x, G_y, G_z = -i sigma_1, -i sigma_2, -i sigma_3,   G_t = -1.
//
// For s = +1 or -1, (1 + s gamma_d) psi = (h, s G_d^dagger h) with h = upper + s G_d lower, so a hop carries only h.
#pragma once

#include "trefoil/sdk/algebra.hpp"

namespace trefoil::sdk {

template <class R>
using Spinor = Vec<R, 12>;

/// Two spins, with component 3 * spin + colour.
template <class R>
using HalfSpinor = Vec<R, 6>;

/// The one entry in a row of G_d is i^power, in this column.
struct GammaEntry {
  int column, power;
};

constexpr GammaEntry gamma_entry(int direction, int row) {
  if (direction == 0) return {1 - row, 3};
  if (direction == 1) return {1 - row, row == 0 ? 2 : 0};
  if (direction == 2) return {row, row == 0 ? 3 : 1};
  return {row, 2};
}

/// h = upper + s G_d lower
template <int Direction, class R>
TREFOIL_INLINE HalfSpinor<R> project(const Spinor<R>& psi, const std::type_identity_t<R>& s) {
  HalfSpinor<R> h;
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) {
    const GammaEntry g = gamma_entry(Direction, i / 3);
    h[i] = psi[i] + s * times_i(psi[6 + 3 * g.column + i % 3], g.power);
  }
  return h;
}

/// sum += weight (h, s G_d^dagger h)
template <int Direction, class R>
TREFOIL_STAGE void add_expanded(Spinor<R>& __restrict__ sum, R weight, const HalfSpinor<R>& h, R s) {
  const R lower_weight = weight * s;
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) {
    const GammaEntry g = gamma_entry(Direction, i / 3);
    const int lower = 6 + 3 * g.column + i % 3;
    sum[i] = sum[i] + weight * h[i];
    sum[lower] = sum[lower] + lower_weight * times_i(h[i], 4 - g.power);
  }
}

}  // namespace trefoil::sdk
