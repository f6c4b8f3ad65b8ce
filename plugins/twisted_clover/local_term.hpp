// The site-local term A = 1 + C + T, and its inverse. On the chirality gamma_5 = +1,
//
//   T = i twist                          for one flavour,
//   T = i twist tau_3 - splitting tau_1  for the doublet;
//
// the other chirality has the opposite twist, which for the doublet is the same as swapped flavours.
#pragma once

#include "clover.hpp"
#include "flavour_lanes.hpp"
#if !TREFOIL_GPU
#include "clover_cpu.hpp"
#endif

namespace trefoil::twisted_clover {

/// The doublet's T = Q [lambda coupling; 0 -lambda] Q^dagger, with Q = [q0 -q1; q1 q0^*] unitary. In this basis, A^-1
/// takes one 6 x 6 solve per flavour. Eigenvectors would not do: they coincide when |twist| = |splitting|.
template <class Real>
struct TriangularFlavours {
  TriangularFlavours() = default;
  TriangularFlavours(double twist, double splitting) {
    const Complex i_twist(0, twist);
    const Complex root = std::sqrt(Complex((splitting - twist) * (splitting + twist)));
    const Complex eigenvalue = root.imag() * twist < 0 ? -root : root;  // so that the sum below does not cancel
    const double length = std::hypot(std::abs(eigenvalue + i_twist), splitting);
    const Complex v0 = length == 0 ? 1 : (eigenvalue + i_twist) / length;
    const double v1 = length == 0 ? 0 : -splitting / length;
    const auto narrow = [](Complex z) { return Cx<Real>{static_cast<Real>(z.real()), static_cast<Real>(z.imag())}; };
    q0 = narrow(v0);
    q1 = static_cast<Real>(v1);
    lambda = narrow(eigenvalue);
    coupling = narrow(-2.0 * i_twist * v1 * conj(v0) - splitting * (conj(v0) * conj(v0) - v1 * v1));
  }

  Cx<Real> q0, lambda, coupling;
  Real q1;
};

/// The functions are templates on whether there is a clover term, so that a GPU meets no branch between its loads.
template <class Format, int Flavours>
struct LocalTerm {
  using Real = typename Format::Real;
  using R = sdk::Simd<Real, sdk::lanes_for<Format>>;
  using Spinor = sdk::Spinor<R>;
  using Site = sdk::Site<sdk::lanes_for<Format>>;

  static constexpr bool in_lanes = sdk::on_gpu && Flavours == 2;

  LocalTerm() = default;
  LocalTerm(typename Blocks<Format>::Word* blocks, double t, double s)
      : clover(blocks), twist(static_cast<Real>(t)), splitting(static_cast<Real>(s)), triangular(t, s) {}

  typename Blocks<Format>::Word* clover;  ///< Null without blocks.
  Real twist, splitting;
  TriangularFlavours<Real> triangular;

  /// y = A^-1 y, for the flavours that a call holds.
  template <bool Clover>
  TREFOIL_INLINE void divide(Spinor* y, Site site) const {
    if constexpr (in_lanes) {
      divide_in_lanes<Clover>(y[0], site);
#if !TREFOIL_GPU
    } else if constexpr (Clover) {
      divide_both_chiralities(y, site);
#endif
    } else {
      TREFOIL_UNROLL
      for (int chirality = 0; chirality < 2; ++chirality) {
        if constexpr (Flavours == 1) {
          solve<Clover>(&y[0][6 * chirality], site, chirality, shift(chirality));
        } else {
          divide_pair<Clover>(&y[chirality][6 * chirality], &y[1 - chirality][6 * chirality], site, chirality);
        }
      }
    }
  }

#if !TREFOIL_GPU
  /// For the doublet, the steps are those of `divide_pair`.
  TREFOIL_STAGE void divide_both_chiralities(Spinor* y, Site site) const {
    const ChiralBlocks<Format> blocks{{clover, 2}, site};
    if constexpr (Flavours == 1) {
      blocks.solve({&y[0][0], &y[0][6]}, {shift(0), shift(1)});
    } else {
      const std::array first{&y[0][0], &y[1][6]};
      const std::array second{&y[1][0], &y[0][6]};
      const Cx<Real> one{1, 0};
      for (int n = 0; n < 2; ++n) mix(first[n], second[n], conj(triangular.q0), -triangular.q1);
      blocks.solve(second, {one - triangular.lambda, one - triangular.lambda});
      for (int n = 0; n < 2; ++n) subtract_coupling(first[n], second[n]);
      blocks.solve(first, {one + triangular.lambda, one + triangular.lambda});
      for (int n = 0; n < 2; ++n) mix(first[n], second[n], triangular.q0, triangular.q1);
    }
  }
#endif

  /// The two threads of a site swap half their numbers, so that that of flavour f solves for both on chirality f.
  template <bool Clover>
  TREFOIL_INLINE void divide_in_lanes(Spinor& y, Site site) const {
    const bool upper = lane_flavour() == 0;
    Cx<R> own[6];
    Cx<R> other[6];
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) {
      own[i] = either(upper, y[i], y[6 + i]);
      other[i] = of_other_flavour(either(upper, y[6 + i], y[i]));
    }
    divide_pair<Clover>(own, other, site, lane_flavour());
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) {
      const Cx<R> returned = of_other_flavour(other[i]);
      y[i] = either(upper, own[i], returned);
      y[6 + i] = either(upper, returned, own[i]);
    }
  }

  TREFOIL_INLINE static Cx<R> either(bool first, const Cx<R>& a, const Cx<R>& b) {
    return {first ? a.re : b.re, first ? a.im : b.im};
  }

  /// sums += A x, for an x that has this one flavour only.
  template <bool Clover>
  TREFOIL_INLINE void add_product(Spinor* sums, Site site, const Spinor& x, int flavour) const {
    TREFOIL_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      multiply<Clover>(&sums[in_lanes ? 0 : flavour][6 * chirality], site, chirality, shift(chirality ^ flavour), x);
    }
    if constexpr (in_lanes) {
      TREFOIL_UNROLL
      for (int i = 0; i < 12; ++i) sums[0][i] = sums[0][i] - splitting * of_other_flavour(x[i]);
    } else if constexpr (Flavours == 2) {
      sums[1 - flavour] = sums[1 - flavour] - sdk::broadcast<R>(splitting) * x;
    }
  }

  TREFOIL_INLINE Cx<Real> shift(int flips) const { return {1, flips == 0 ? twist : -twist}; }

  TREFOIL_INLINE decltype(auto) block(Site site, int chirality) const {
    return Blocks<Format>{clover, 2}.template borrow<sdk::Reuse::once>(site, chirality);
  }

  /// y = (diagonal + C)^-1 y on one chirality.
  template <bool Clover>
  TREFOIL_STAGE void solve(Cx<R>* y, Site site, int chirality, Cx<Real> diagonal) const {
    if constexpr (Clover) {
      solve_block(block(site, chirality), sdk::broadcast<R>(diagonal), y);
    } else {
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i) y[i] = sdk::broadcast<R>(inverse(diagonal)) * y[i];
    }
  }

  /// sum += (diagonal + C) x on one chirality.
  template <bool Clover>
  TREFOIL_STAGE void multiply(Cx<R>* sum, Site site, int chirality, Cx<Real> diagonal, const Spinor& x) const {
    [[maybe_unused]] const HalfSpinor<R> half = sdk::slice<6>(x, 6 * chirality);
    if constexpr (Clover) {
#if TREFOIL_GPU
      add_block_product(sum, block(site, chirality), sdk::broadcast<R>(diagonal), half);
#else
      ChiralBlocks<Format>{{clover, 2}, site}.add_product(sum, chirality, diagonal, &x[6 * chirality]);
#endif
    } else {
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i) sum[i] = sdk::add_product(sum[i], sdk::broadcast<R>(diagonal), half[i]);
    }
  }

  template <bool Clover>
  TREFOIL_STAGE void divide_pair(Cx<R>* first, Cx<R>* second, Site site, int chirality) const {
    const Cx<Real> one{1, 0};
    mix(first, second, conj(triangular.q0), -triangular.q1);
    if constexpr (Clover && in_lanes && Format::precision == Precision::half) {
      solve_in_turn(first, second, block(site, chirality));
    } else {
      solve<Clover>(second, site, chirality, one - triangular.lambda);
      subtract_coupling(first, second);
      solve<Clover>(first, site, chirality, one + triangular.lambda);
    }
    mix(first, second, triangular.q0, triangular.q1);
  }

  TREFOIL_STAGE void subtract_coupling(Cx<R>* first, const Cx<R>* second) const {
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i)
      first[i] = subtract_product(first[i], sdk::broadcast<R>(triangular.coupling), second[i]);
  }

  /// The same two solves as a loop, which swaps the flavours twice. In half, a GPU waits for its instruction cache.
  TREFOIL_INLINE void solve_in_turn(Cx<R>* first, Cx<R>* second, const Block<R>& held) const {
    const Cx<R> one{1, 0};
    TREFOIL_KEEP_LOOP
    for (int round = 0; round < 2; ++round) {
      solve_block(held, round == 0 ? one - triangular.lambda : one + triangular.lambda, second);
      const Cx<R> coupling = round == 0 ? triangular.coupling : Cx<R>{};
      TREFOIL_UNROLL
      for (int i = 0; i < 6; ++i) {
        const Cx<R> solved = second[i];
        second[i] = subtract_product(first[i], coupling, solved);
        first[i] = solved;
      }
    }
  }

  /// Multiplies the flavours by [a -b; b a^*].
  TREFOIL_STAGE static void mix(Cx<R>* first, Cx<R>* second, Cx<Real> a, Real b) {
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) {
      const Cx<R> old = first[i];
      first[i] = sdk::add_product(sdk::broadcast<R>(-b) * second[i], sdk::broadcast<R>(a), old);
      second[i] = add_conj_product(sdk::broadcast<R>(b) * old, sdk::broadcast<R>(a), second[i]);
    }
  }
};

}  // namespace trefoil::twisted_clover
