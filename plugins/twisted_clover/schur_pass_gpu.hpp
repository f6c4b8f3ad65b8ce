// The two passes of an asymmetric Schur complement with a clover term, for sites on no edge. They take most of a solve.
// Without the branches of PassKernel, a GPU loads their clover term while it still hops.
#pragma once

#include "pass_kernel.hpp"

namespace trefoil::twisted_clover {

///   inverse_on_in   out = factor A^-1 H in
///   diagonal_on_x   out = a (factor H in + A x + [source_weight source]) + b previous
template <class Kernel, Pass::Local Local>
struct SchurPass : Kernel {
  static constexpr int gpu_registers = 128;

  static bool serves(const Kernel& k) {
    if (!k.hops || k.hop.has_edges || k.local_term.clover == nullptr || k.inverts_out || k.local != Local) return false;
    if (Local == Pass::Local::diagonal_on_x) return k.has_x;
    return !k.has_x && !k.has_added && !k.scales && !k.has_previous && !k.wants_norm;
  }

  TREFOIL_INLINE sdk::Term<1> operator()(sdk::Site<1> site, int source) const { return run(site, source, 0); }

  TREFOIL_INLINE sdk::Term<1> run(sdk::Site<1> site, int source, int flavour) const {
    auto r = sdk::zero<typename Kernel::R, 12>();
    this->hop.template add_inner_hops<false>(&r, site, this->hop.geometry.point(site, this->hop.part),
                                             Kernel::flavours * source + flavour,
                                             std::make_integer_sequence<int, dimensions>{});
    if constexpr (Local == Pass::Local::inverse_on_in) {
      this->local_term.template divide<true>(&r, site);
      this->spinors(this->out, source).store(site, r, flavour);
      return {};
    } else {
      const auto mine = this->spinors(this->x, source).template load<Reuse::once>(site, flavour);
      this->local_term.template add_product<true>(&r, site, mine, flavour);
      return this->finish(&r, site, source, flavour);
    }
  }
};

}  // namespace trefoil::twisted_clover
