#pragma once

#include <array>

#include "context.hpp"
#include "ranks.hpp"

namespace trefoil_quda {

/// How the host's links hold the quarks' boundary condition. QUDA takes them as they are, and Trefoil in SU(3).
struct Phases {
  std::array<double, 4> theta{};  ///< each link along d carries exp(i pi theta_d / L_d)
  bool negated = false;           ///< U_t is negated on the last slice

  /// The key `boundary` of an operator.
  Json boundary() const;

  /// For links and spinors in the context's next calls.
  void apply_to(Context& context) const;
};

/// Reads the phases from the determinants of single links. It keeps those of `before` that still fit to rounding, so
/// that the operators stay the same from one field to the next.
Phases find_phases(const double* const* links, const Coordinates& local, const Ranks& ranks, const Phases& before);

}  // namespace trefoil_quda
