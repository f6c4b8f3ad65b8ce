// The W in SU(3) with the largest Re tr W^dagger M. With G and P in SU(3), and s_1 >= s_2 >= |z|,
//
//   M = G^dagger diag(s_1, s_2, z) P,   W = G^dagger diag(e^-i theta_1, e^-i theta_2, e^i (theta_1 + theta_2)) P.
//
// At the maximum, s_k sin theta_k = |z| sin psi and theta_1 + theta_2 + psi = arg z, with |theta_k| <= pi / 2. A lane
// that has converged is left alone, so its result does not depend on the others.
#pragma once

#include "su2.hpp"
#include "two_rows.hpp"

namespace trefoil {

/// Keeps a root or a quotient finite where its argument would be zero.
inline constexpr double tiny = 1e-100;

/// One of Jacobi's rotations: it makes the rows i and j of b orthogonal, with the longer one first, and turns g along.
/// Returns false if they were so already.
TREFOIL_INLINE bool separate_rows(LinkMatrix& b, LinkMatrix& g, int i, int j) {
  constexpr double least_cosine = 1e-15;
  const LinkReal upper = norm2(row_of(b, i)).re;
  const LinkReal lower = norm2(row_of(b, j)).re;
  const LinkComplex overlap = dot(row_of(b, j), row_of(b, i));
  const LinkReal overlap2 = overlap.re * overlap.re + overlap.im * overlap.im;
  const auto swapped = upper < lower;
  const auto needed = swapped || overlap2 > least_cosine * least_cosine * upper * lower;
  if (!sdk::any(needed)) return false;

  const LinkReal half_gap = 0.5 * sdk::max(upper - lower, lower - upper);
  const LinkReal large = half_gap + sdk::square_root(half_gap * half_gap + overlap2);
  const LinkReal none{};
  const LinkComplex stays = {swapped ? overlap.re : large, swapped ? -overlap.im : none};
  const LinkComplex mixes = {swapped ? large : overlap.re, swapped ? none : overlap.im};
  const Su2<LinkReal> rotation = normalised(
      Su2<LinkReal>{{needed ? stays.re : constant(1), stays.im}, {needed ? mixes.re : none, needed ? mixes.im : none}});
  rotate_rows(b, rotation, i, j);
  rotate_rows(g, rotation, i, j);
  return true;
}

TREFOIL_INLINE LinkReal magnitude(const LinkComplex& z) { return sdk::square_root(z.re * z.re + z.im * z.im); }

/// e^-i theta for |theta| <= pi / 2.
TREFOIL_INLINE LinkComplex phase_with_sine(LinkReal sine) {
  return {sdk::square_root(sdk::max(1 - sine * sine, constant(tiny))), -sine};
}

/// e^-i theta_k, from 1 / s_k and z. The sum of the three angles is concave in psi, so Newton's method climbs from 0 to
/// the root. It takes chords and tangents for angles, which only shortens its steps.
TREFOIL_INLINE sdk::Vec<LinkReal, 2> best_phases(LinkReal inverse_1, LinkReal inverse_2, LinkComplex z) {
  constexpr int most_steps = 64;
  constexpr double last_miss = 1e-9;  // A step squares it.
  z.re += tiny;
  const LinkReal size = magnitude(z);
  const LinkComplex target = sdk::reciprocal(size) * z;
  const LinkReal ratio_1 = size * inverse_1;
  const LinkReal ratio_2 = size * inverse_2;
  LinkComplex psi = {constant(1), LinkReal{}};
  sdk::Vec<LinkReal, 2> phases = {{psi, psi}};
  LinkReal miss = constant(1);
  TREFOIL_KEEP_LOOP
  for (int n = 0; n < most_steps; ++n) {
    const auto active = miss > last_miss;
    if (!sdk::any(active)) break;
    const LinkComplex rest = conj_product(psi, target) * phases[0] * phases[1];
    miss = active ? magnitude({rest.re - 1, rest.im}) : LinkReal{};
    const LinkReal slope = 1 + psi.re * (ratio_1 / phases[0].re + ratio_2 / phases[1].re);
    const LinkComplex turned = psi * LinkComplex{sdk::max(slope, constant(tiny)), rest.im < 0 ? -miss : miss};
    const LinkComplex next = sdk::reciprocal(magnitude(turned)) * turned;
    psi = {active ? next.re : psi.re, active ? next.im : psi.im};
    phases = {{phase_with_sine(ratio_1 * psi.im), phase_with_sine(ratio_2 * psi.im)}};
  }
  return phases;
}

/// It is not unique, and may be NaN, if M has a rank below 2.
TREFOIL_STAGE static LinkMatrix nearest_su3(const LinkMatrix& m) {
  constexpr int most_sweeps = 16;
  LinkMatrix b = m;
  auto g = sdk::zero<LinkReal, 9>();
  g[0].re = g[4].re = g[8].re = constant(1);
  TREFOIL_KEEP_LOOP
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    bool changed = separate_rows(b, g, 0, 1);
    changed |= separate_rows(b, g, 0, 2);
    changed |= separate_rows(b, g, 1, 2);
    if (!changed) break;
  }
  const LinkReal inverse_1 = sdk::reciprocal(sdk::square_root(norm2(row_of(b, 0)).re));
  const LinkReal inverse_2 = sdk::reciprocal(sdk::square_root(norm2(row_of(b, 1)).re));
  const LinkMatrix p = complete(concatenate(inverse_1 * row_of(b, 0), inverse_2 * row_of(b, 1)));
  const auto phases = best_phases(inverse_1, inverse_2, dot(row_of(p, 2), row_of(b, 2)));
  const LinkMatrix turned = complete(concatenate(phases[0] * row_of(p, 0), phases[1] * row_of(p, 1)));
  return from_rounded_rows(times(dagger(g), turned));
}

}  // namespace trefoil
