// CG on A + s, for the smallest of several shifts s. The residual for a shift that is larger by e is zeta r, where
//
//   zeta' = zeta / (1 + alpha e + (alpha beta_old / alpha_old) (1 - zeta / zeta_old))
//
// and with its direction divided by zeta, x += alpha zeta' p and p = r + beta (zeta' / zeta) p. Those updates are put
// off, and then taken for many steps in one pass; so a step costs little more for many shifts than for one.
//
// The smallest shift has reliable updates, and reaches any tolerance. The others keep the rounding of the recurrence's
// precision in their residuals. That is noise, of which a second solve makes short work.
#pragma once

#include "trefoil/krylov/convergence.hpp"

namespace trefoil::krylov {

/// (A + shift) x = b, for a Convergence that is bound to A + shift.
struct ShiftedSystem {
  Convergence* convergence;
  double shift;
};

/// Adds corrections to the x of systems that all have this residual b - (A + shift) x. `binding` is that of A. Returns
/// the steps that it took. Only the system with the smallest shift is checked, and ends as finished.
int solve_shifted(const Binding& binding, std::vector<ShiftedSystem> systems, const Field& residual);

/// B in half, for a recurrence in single on A = B^dagger B. It is null unless `finish_in_half` holds.
OperatorPtr rough_factor(const Binding& binding);

std::size_t shifted_workspace(const Binding& binding, std::size_t shifts);

}  // namespace trefoil::krylov
