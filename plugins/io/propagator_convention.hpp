// What other codes store for the source b: the solution for their own operator, with b taken in their own conventions.
//
//   tmLQCD         spreads a boundary phase over all hops: M_tm = G^dagger M G with G(x) = exp(i pi sum_d theta_d x_d /
//   L_d).
//                  Its files hold 2 kappa M_tm^-1 b = 2 kappa G^dagger M^-1 G b.
//   Chroma, USQCD  have the DeGrand-Rossi basis and the operator D = gamma_y M gamma_y / (2 kappa).
//                  Their files hold D^-1 b = 2 kappa gamma_y M^-1 gamma_y b.
#pragma once

#include "fermion_writer.hpp"

namespace trefoil::io {

/// Multiplies each site by scale * exp(i pi sum_d theta_d x_d / L_d), and perhaps by gamma_y.
struct SiteFactor {
  double scale = 1;
  std::array<double, dimensions> theta{};
  bool gamma_y = false;

  void apply(const Space& space, std::span<Complex> values, std::int64_t first_site) const;

  bool operator==(const SiteFactor&) const = default;
};

struct Convention {
  FermionRecords records = FermionRecords::scidac;
  SiteFactor on_source = {};
  SiteFactor on_solution = {};
};

/// From the keys of the task `propagator`. Throws an InputError if the operator or the sources do not suit it.
Convention convention_of(const Config& config, const Space& space, int sources);

}  // namespace trefoil::io
