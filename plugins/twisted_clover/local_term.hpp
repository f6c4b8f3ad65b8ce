// The site-local term A = 1 + C + T, and its inverse. On the chirality gamma_5 = +1,
//
//   T = i twist                          for one flavour,
//   T = i twist tau_3 - splitting tau_1  for the doublet;
//
// the other chirality has the opposite twist, which for the doublet is the same as swapped flavours.
#pragma once

#include "clover.hpp"
#include "flavour_lanes.hpp"
#include "kernels.hpp"
#if !TREFOIL_GPU
#include "clover_cpu.hpp"
#endif

namespace trefoil::twisted_clover {

/// The doublet's T has the eigenvalues +-lambda, and the left eigenvector (c, 1). So with K = 1 + C, the system
/// A (a, b) = (p, q) takes one 6 x 6 solve per flavour:
///
///   (K + lambda) w = q + c p,   (K - lambda) a = p + splitting w,   b = w - c a.
///
/// Of the two eigenvalues, lambda is the one with |c| <= 1. It is real unless the twist exceeds the splitting.
template <class Real>
struct FlavourShear {
  FlavourShear() = default;
  FlavourShear(double twist, double splitting) {
    const Complex root = flavour_eigenvalue(twist, splitting);
    const Complex eigenvalue = root.imag() * twist > 0 ? -root : root;
    const auto narrow = [](Complex z) { return Cx<Real>{static_cast<Real>(z.real()), static_cast<Real>(z.imag())}; };
    lambda = narrow(eigenvalue);
    const Complex gap = Complex(0, twist) - eigenvalue;
    c = narrow(gap == 0.0 ? 0 : splitting / gap);
  }

  Cx<Real> lambda, c;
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
      : clover(blocks), twist(static_cast<Real>(t)), splitting(static_cast<Real>(s)), shear(t, s) {}

  typename Blocks<Format>::Word* clover;  ///< Null without blocks.
  Real twist, splitting;
  FlavourShear<Real> shear;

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
  TREFOIL_STAGE void divide_both_chiralities(Spinor* y, Site site) const {
    const ChiralBlocks<Format> blocks{{clover, 2}, site};
    if constexpr (Flavours == 1) {
      blocks.solve({&y[0][0], &y[0][6]}, {shift(0), shift(1)});
    } else {
      using Pair = std::array<Cx<R>*, 2>;
      shear_and_solve(Pair{&y[0][0], &y[1][6]}, Pair{&y[1][0], &y[0][6]}, [&](Cx<Real> diagonal, Pair both) {
        blocks.solve(both, {diagonal, diagonal});
      });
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

  /// The steps of FlavourShear, on one chirality or on both.
  template <class Halves, class Solve>
  TREFOIL_INLINE void shear_and_solve(Halves first, Halves second, const Solve& solve_with) const {
    const Cx<Real> one{1, 0};
    add_multiple(second, shear.c, first);
    solve_with(one + shear.lambda, second);
    add_multiple(first, splitting, second);
    solve_with(one - shear.lambda, first);
    add_multiple(second, -shear.c, first);
  }

  /// The doublet's A^-1 on one chirality.
  template <bool Clover>
  TREFOIL_STAGE void divide_pair(Cx<R>* first, Cx<R>* second, Site site, int chirality) const {
    if constexpr (Clover && sizeof(Real) < sizeof(double)) {  // In double, a GPU has no registers to hold the block.
      const Block<R> held = block(site, chirality);
      if (shear.lambda.im == 0) {
        shear_and_solve(first, second,
                        [&](Cx<Real> diagonal, Cx<R>* y) { solve_hermitian_block(held, diagonal.re, y); });
      } else {
        shear_and_solve(first, second, [&](Cx<Real> diagonal, Cx<R>* y) { solve_block(held, diagonal, y); });
      }
    } else {
      shear_and_solve(first, second, [&](Cx<Real> diagonal, Cx<R>* y) { solve<Clover>(y, site, chirality, diagonal); });
    }
  }

  /// y += factor x, on one chirality.
  TREFOIL_STAGE static void add_multiple(Cx<R>* y, Cx<Real> factor, const Cx<R>* x) {
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) y[i] = sdk::add_product(y[i], sdk::broadcast<R>(factor), x[i]);
  }

  TREFOIL_STAGE static void add_multiple(Cx<R>* y, Real factor, const Cx<R>* x) {
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) y[i] = y[i] + sdk::broadcast<R>(factor) * x[i];
  }

  template <class Factor>
  TREFOIL_INLINE static void add_multiple(std::array<Cx<R>*, 2> y, Factor factor, std::array<Cx<R>*, 2> x) {
    for (int chirality = 0; chirality < 2; ++chirality) add_multiple(y[chirality], factor, x[chirality]);
  }
};

}  // namespace trefoil::twisted_clover
