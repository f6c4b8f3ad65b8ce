// One term of a Wilson hop as a single stage, for CPUs. It reads its operands where they are stored, and takes one spin
// at a time, so that no half spinor passes through memory.
#pragma once

#include "trefoil/sdk/spinor.hpp"
#include "trefoil/sdk/su3.hpp"

namespace trefoil::sdk {

/// sum += weight (1 + s gamma) U psi, or the same with U^dagger.
template <int Direction, Adjoint Dagger, class R, int LinkSize>
TREFOIL_NOINLINE void add_whole_hop(Spinor<R>& __restrict__ sum, const Spinor<R>& psi, const Vec<R, LinkSize>& link,
                                    const R& weight, const R& s) {
  const Vec<R, 3> third = slice<3>(complete(link), 6);
  const auto u = [&](int n) -> const Cx<R>& { return n < LinkSize ? link[n % LinkSize] : third[n % 3]; };
  const R lower_weight = weight * s;
  constexpr bool few_registers = sizeof(R) < 64;  // AVX-512 has room for the link.
  TREFOIL_UNROLL
  for (int spin = 0; spin < 2; ++spin) {
    if (few_registers) keep_in_memory(third);
    const GammaEntry g = gamma_entry(Direction, spin);
    const int upper = 3 * spin;
    const int lower = 6 + 3 * g.column;
    Vec<R, 3> h;
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) h[c] = psi[upper + c] + s * times_i(psi[lower + c], g.power);
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) {
      const Cx<R> z =
          Dagger == Adjoint::no
              ? add_product(add_product(u(3 * c) * h[0], u(3 * c + 1), h[1]), u(3 * c + 2), h[2])
              : add_conj_product(add_conj_product(conj_product(u(c), h[0]), u(3 + c), h[1]), u(6 + c), h[2]);
      sum[upper + c] = sum[upper + c] + weight * z;
      sum[lower + c] = sum[lower + c] + lower_weight * times_i(z, 4 - g.power);
    }
  }
}

}  // namespace trefoil::sdk
