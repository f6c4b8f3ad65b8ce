// The blocks of clover.hpp in double, from the links.
#pragma once

#include "clover.hpp"
#include "open_slices.hpp"
#include "trefoil/sdk/shell.hpp"

namespace trefoil::twisted_clover {

/// An item is a part. The first block is that of gamma_5 = +1.
template <bool Halos>
struct BuildClover {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  using R = sdk::LinkReal;
  using Matrix = sdk::LinkMatrix;
  using Plane = sdk::PlaneOf<sdk::ShellReader<9, Halos>>;

  sdk::Surroundings surroundings;
  sdk::ShellReader<9, Halos> links;
  sdk::View<sdk::Double, 1> clover[2];
  double kappa_csw, boundary_term;
  OpenSlices open;

  /// The two leaves that share the link to (A, 0): that link, times the difference of its staples.
  template <int A>
  TREFOIL_INLINE static Matrix two_leaves(const Plane& p) {
    const auto staple = [&](int s) {
      return sdk::times(sdk::times(p.across(A, 0, s), p.along(A, s, -A)), p.across(0, s, -s));
    };
    const Matrix difference = staple(A) - staple(-A);
    return sdk::times(p.along(0, 0, A), difference);
  }

  /// -i kappa csw F, with F = (Q - Q^dagger) / 8 and Q the four leaves. There a leaf counts as minus its adjoint.
  TREFOIL_INLINE Matrix field_strength(const Plane& plane) const {
    const Matrix leaves = two_leaves<+1>(plane) + two_leaves<-1>(plane);
    return sdk::broadcast<R>(Cx<double>{0, -kappa_csw / 8}) * (leaves - dagger(leaves));
  }

  template <int N>
  TREFOIL_INLINE void store(sdk::Site<lanes> site, int part, int first, const sdk::Vec<R, N>& numbers) const {
    const auto inside = open.depth(site, part) > 0;
    TREFOIL_UNROLL
    for (int n = 0; n < N; ++n)
      clover[part].store(site, select(inside, sdk::slice<1>(numbers, n), sdk::zero<R, 1>()), first + n);
  }

  /// The planes come in the order B_1, E_1, B_2, E_2, B_3, E_3. The first four make K_1 - i K_2, and the others K_3.
  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int part) const {
    Matrix k[2] = {sdk::zero<R, 9>(), sdk::zero<R, 9>()};
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < 6; ++n) {
      const auto point = surroundings.point({sdk::settled_index(site.index)}, part);
      const int l = n / 2;
      const bool electric = n % 2 == 1;
      const sdk::Axis d = surroundings.axis(point, electric ? l : (l + 1) % 3);
      const sdk::Axis e = surroundings.axis(point, electric ? time_direction : (l + 2) % 3);
      const Matrix f = field_strength({links, surroundings.spot(point, part), d, e});
      const Cx<R> factor = sdk::broadcast<R>(l == 1 ? Cx<double>{0, -1} : Cx<double>{1, 0});
      k[0] = add_product(k[0], factor, f);
      k[1] = add_product(k[1], electric ? -factor : factor, f);
      if (n != 3) continue;
      TREFOIL_UNROLL
      for (int chirality = 0; chirality < 2; ++chirality) {
        store(site, part, chirality * block_size, k[chirality]);
        k[chirality] = sdk::zero<R, 9>();
      }
    }
    const R added = sdk::select(open.depth(site, part) == 1, sdk::broadcast<R>(boundary_term), R{});
    TREFOIL_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      const Matrix& k3 = k[chirality];
      store(site, part, chirality * block_size + 9,
            sdk::Vec<R, 5>{{k3[1], k3[2], k3[5], {k3[0].re, k3[4].re}, {k3[8].re, added}}});
    }
  }
};

}  // namespace trefoil::twisted_clover
