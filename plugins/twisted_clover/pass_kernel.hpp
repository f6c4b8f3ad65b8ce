// The kernel of a Pass: hop, local term, update and norm, with each spinor read and written once.
#pragma once

#include "kernels.hpp"
#include "local_term.hpp"
#include "trefoil/sdk/coefficients.hpp"
#if TREFOIL_GPU
#include "hop_gpu.hpp"
#else
#include "hop_cpu.hpp"
#endif

namespace trefoil::twisted_clover {

/// out = a (factor [A^-1] [H] in + [[A] x] + [source_weight source]) + b previous, as in Pass. It returns |out|^2.
template <class Format, int LinkSize, int Flavours>
struct PassKernel {
  using Real = typename Format::Real;
  static constexpr int lanes = sdk::lanes_for<Format>;
  static constexpr int flavours = Flavours;
  static constexpr bool items_share_data = true;
  static constexpr int gpu_registers = sizeof(Real) == sizeof(double)                          ? 255
                                       : Format::precision == Precision::half && Flavours == 1 ? 96
                                                                                               : 128;
  /// The rows of a block run in step, and so share the instructions that they fetch.
  static constexpr int gpu_block_rows = Format::precision == Precision::half && Flavours == 2 ? 8 : 4;
  static constexpr int held = Hop<Format, LinkSize, Flavours>::held;
  using R = sdk::Simd<Real, lanes>;
  using Spinor = sdk::Spinor<R>;
  using Site = sdk::Site<lanes>;

  Hop<Format, LinkSize, Flavours> hop;
  LocalTerm<Format, Flavours> local_term, adjoint_local_term;
  sdk::BatchView<Format, 12> out, previous, x, added, inverted;
  sdk::Coefficients a, b;
  Real added_weight;
  Pass::Local local;
  bool has_in, hops, has_x, has_added, scales, has_previous, wants_norm, inverts_out;

  /// A constant group count saves the address arithmetic.
  TREFOIL_INLINE static sdk::View<Format, 12> spinors(const sdk::BatchView<Format, 12>& batch, int source) {
    return {batch.data[source], Flavours};
  }

  template <bool Clover>
  TREFOIL_INLINE void add_local_terms(Spinor* r, Site site, int source, int first) const {
    if (local == Pass::Local::inverse_on_in) local_term.template divide<Clover>(r, site);
    add_x<Clover>(r, site, source, first);
  }

  template <bool Clover>
  TREFOIL_INLINE void add_x(Spinor* r, Site site, int source, int first) const {
    if (!has_x) return;
    TREFOIL_UNROLL
    for (int f = 0; f < held; ++f) {
      const Spinor& mine = spinors(x, source).template borrow<Reuse::once>(site, first + f);
      if (local == Pass::Local::diagonal_on_x) {
        local_term.template add_product<Clover>(r, site, mine, first + f);
      } else {
        TREFOIL_UNROLL
        for (int i = 0; i < 12; ++i) r[f][i] = r[f][i] + mine[i];
      }
    }
  }

  TREFOIL_INLINE sdk::Term<lanes> operator()(Site site, int source) const { return run(site, source, 0); }

  /// For the `held` flavours from the `first` on.
  template <bool InnerGhostsInX = false>
  TREFOIL_INLINE sdk::Term<lanes> run(Site site, int source, int first) const {
    Spinor r[held];
    TREFOIL_UNROLL
    for (int f = 0; f < held; ++f) {
      spinors(out, source).prefetch(site, first + f);
      TREFOIL_UNROLL
      for (int i = 0; i < 12; ++i) r[f][i] = {R{}, R{}};
    }
    if (hops) {
      hop.template add<InnerGhostsInX>(r, site, Flavours * source + first,
                                       std::make_integer_sequence<int, dimensions>{});
    } else if (has_in) {
      TREFOIL_UNROLL
      for (int f = 0; f < held; ++f)
        r[f] = sdk::broadcast<R>(hop.factors[0]) * spinors(hop.carrier.in, source).load(site, first + f);
    }
    if (local_term.clover != nullptr) {
      add_local_terms<true>(r, site, source, first);
    } else {
      add_local_terms<false>(r, site, source, first);
    }
    const sdk::Term<lanes> norm = finish(r, site, source, first);
    if (inverts_out) store_inverted(r, site, source, first);
    return norm;
  }

  TREFOIL_INLINE void store_inverted(Spinor* r, Site site, int source, int first) const {
    if (local_term.clover != nullptr) {
      adjoint_local_term.template divide<true>(r, site);
    } else {
      adjoint_local_term.template divide<false>(r, site);
    }
    TREFOIL_UNROLL
    for (int f = 0; f < held; ++f) spinors(inverted, source).store(site, r[f], first + f);
  }

  /// out = a (r + added_weight added) + b previous
  TREFOIL_INLINE sdk::Term<lanes> finish(Spinor* r, Site site, int source, int first) const {
    sdk::Term<lanes> sum{};
    TREFOIL_UNROLL
    for (int f = 0; f < held; ++f) {
      if (has_added)
        add_scaled(r[f], added_weight, spinors(added, source).template borrow<Reuse::once>(site, first + f));
      if (scales) scale(r[f], a.template get<R>(source));
      if (has_previous) {
        add_scaled(r[f], b.template get<R>(source),
                   spinors(previous, source).template borrow<Reuse::often>(site, first + f));
      }
      spinors(out, source).store(site, r[f], first + f);
      if (wants_norm) sum = sum + norm2(r[f]);
    }
    return sum;
  }

  /// These work in place, since a CPU would copy a whole spinor for an assignment.
  TREFOIL_STAGE static void scale(Spinor& y, Cx<R> factor) {
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) y[i] = factor * y[i];
  }

  TREFOIL_STAGE static void add_scaled(Spinor& y, Real factor, const Spinor& term) {
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) y[i] = y[i] + sdk::broadcast<R>(factor) * term[i];
  }

  TREFOIL_STAGE static void add_scaled(Spinor& y, Cx<R> factor, const Spinor& term) {
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) y[i] = add_product(y[i], factor, term[i]);
  }
};

/// Every packet of a GPU has sites on the x faces, so as edges they would hold up all of them.
template <class Kernel>
struct WithInnerGhostsInX : Kernel {
  TREFOIL_INLINE auto operator()(typename Kernel::Site site, int source) const {
    return this->template run<true>(site, source, 0);
  }
};

}  // namespace trefoil::twisted_clover
