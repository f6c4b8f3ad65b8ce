// The kernel of a Pass: hop, clover term, update and norm, with each spinor read and written once.
#pragma once

#include "clover.hpp"
#include "kernels.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/stencil.hpp"

#ifndef TUNE_D
#define TUNE_D 255
#define TUNE_S 128
#define TUNE_H 128
#endif
#ifndef TUNE_REUSE
#define TUNE_REUSE once
#endif

namespace trefoil::twisted_clover {

using sdk::Reuse;

/// Links need no scale of their own.
template <class Format>
using LinkFormat = std::conditional_t<std::is_same_v<Format, sdk::Half>, sdk::UnitHalf, Format>;

/// What a site sends along a link: its projected spinor, rotated first if the link is its own.
/// `LinkSize` is the complex numbers that are stored of a link, 6 or 9.
template <class Format, int LinkSize>
struct WilsonCarrier {
  using R = sdk::Simd<typename Format::Real, sdk::lanes_for<Format>>;

  sdk::BatchView<Format, 12> in;
  sdk::View<LinkFormat<Format>, LinkSize> links[4];  ///< On the sites of `in`.
  typename Format::Real sign;                        ///< +1 for H and -1 for its adjoint.

  template <int Direction, int Step, class Place>
  TREFOIL_INLINE HalfSpinor<R> carry(Place site, int source) const {
    const auto h = sdk::project<Direction>(spinors(in, source).load(site), sdk::broadcast<R>(Step * sign));
    if constexpr (Step < 0) return h;
    return rotate(dagger(complete(links[Direction].template load<Reuse::TUNE_REUSE>(site))), h);
  }

  /// A constant group count saves the address arithmetic.
  TREFOIL_INLINE static sdk::View<Format, 12> spinors(const sdk::BatchView<Format, 12>& batch, int source) {
    return {batch.data[source], 1};
  }
};

template <class Format, int LinkSize>
struct PassArguments {
  using Real = typename Format::Real;

  sdk::Geometry geometry;
  int part;
  WilsonCarrier<Format, LinkSize> carrier;
  sdk::Ghosts<Format, 6> ghosts;
  sdk::View<LinkFormat<Format>, LinkSize> links[4];  ///< On the sites of `out`.
  Cx<Real> phases[face_count];                       ///< For a hop that leaves this rank's sites through each face.
  sdk::View<Format, block_size> clover;              ///< Null if csw is zero.
  sdk::BatchView<Format, 12> out, x;
  sdk::Coefficients a, b;
  Real factor, twist;
  Pass::Local local;
  bool has_in, hops, has_x, scales, reads_out, wants_norm;
};

/// Unless `General`, all neighbours are local and all phases real; then the hop has no branch to hold up its loads.
template <class Format, int LinkSize, bool General>
struct PassKernel {
  using Real = typename Format::Real;
  using Carrier = WilsonCarrier<Format, LinkSize>;
  using R = typename Carrier::R;
  using Spinor = sdk::Spinor<R>;
  static constexpr int lanes = sdk::lanes_for<Format>;
  static constexpr bool items_share_data = true;
  static constexpr int gpu_registers = sizeof(Real) == sizeof(double) ? TUNE_D : Format::precision == Precision::single ? TUNE_S : TUNE_H;
  using Site = sdk::Site<lanes>;

  PassArguments<Format, LinkSize> args;

  template <int Direction, int Step>
  TREFOIL_INLINE void add_hop(Spinor& sum, Site site, const sdk::Point<lanes>& point, int source) const {
    auto h = sdk::arriving<Direction, Step, General>(args.carrier, args.ghosts, args.geometry, point, source);
    if constexpr (Step > 0) h = rotate(complete(args.links[Direction].template load<Reuse::TUNE_REUSE>(site)), h);

    const Cx<Real> phase = args.phases[face_of(Direction, Step)];
    const auto leaves = args.geometry.leaves(point, Direction, Step);
    R weight = sdk::broadcast<R>(args.factor);
    if (General && phase.im != 0) {
      h = select(leaves, sdk::broadcast<R>(phase), sdk::broadcast<R>(Cx<Real>{1, 0})) * h;
    } else {
      weight = sdk::select(leaves, sdk::broadcast<R>(args.factor * phase.re), weight);
    }
    sdk::add_expanded<Direction>(sum, weight, h, sdk::broadcast<R>(-Step * args.carrier.sign));
  }

  /// factor H in
  template <int... Directions>
  TREFOIL_INLINE Spinor hop(Site site, int source, std::integer_sequence<int, Directions...> /*directions*/) const {
    const auto point = args.geometry.point(site, args.part);
    Spinor sum{};
    ((add_hop<Directions, +1>(sum, site, point, source), add_hop<Directions, -1>(sum, site, point, source)), ...);
    return sum;
  }

  TREFOIL_INLINE Cx<R> shift(int chirality) const {
    return sdk::broadcast<R>(Cx<Real>{1, chirality == 0 ? args.twist : -args.twist});
  }

  TREFOIL_INLINE Block<R> block(Site site, int chirality) const {
    return sdk::View<Format, block_size>{args.clover.data, 2}.template load<Reuse::TUNE_REUSE>(site, chirality);
  }

  /// A^-1 y
  TREFOIL_INLINE Spinor divide(Site site, const Spinor& y) const {
    const auto upper = sdk::slice<6>(y, 0);
    const auto lower = sdk::slice<6>(y, 6);
    if (args.clover.data == nullptr) return concatenate(inverse(shift(0)) * upper, inverse(shift(1)) * lower);
    const Block<R> upper_block = block(site, 0);
    const Block<R> lower_block = block(site, 1);
    return concatenate(solve_block(upper_block, shift(0), upper), solve_block(lower_block, shift(1), lower));
  }

  /// sum + A x
  TREFOIL_INLINE Spinor add_diagonal(const Spinor& sum, Site site, const Spinor& x) const {
    if (args.clover.data == nullptr) {
      return sum + concatenate(shift(0) * sdk::slice<6>(x, 0), shift(1) * sdk::slice<6>(x, 6));
    }
    return concatenate(add_block_product(sdk::slice<6>(sum, 0), block(site, 0), shift(0), sdk::slice<6>(x, 0)),
                       add_block_product(sdk::slice<6>(sum, 6), block(site, 1), shift(1), sdk::slice<6>(x, 6)));
  }

  TREFOIL_INLINE sdk::Term<lanes> operator()(Site site, int source) const {
    Spinor r{};
    if (args.hops) {
      r = hop(site, source, std::make_integer_sequence<int, dimensions>{});
    } else if (args.has_in) {
      r = sdk::broadcast<R>(args.factor) * Carrier::spinors(args.carrier.in, source).load(site);
    }
    if (args.local == Pass::Local::inverse_on_in) r = divide(site, r);
    if (args.has_x) {
      const Spinor x = Carrier::spinors(args.x, source).template load<Reuse::once>(site);
      r = args.local == Pass::Local::diagonal_on_x ? add_diagonal(r, site, x) : r + x;
    }
    const auto out = Carrier::spinors(args.out, source);
    if (args.scales) r = args.a.template get<R>(source) * r;
    if (args.reads_out) r = add_product(r, args.b.template get<R>(source), out.load(site));
    out.store(site, r);
    return args.wants_norm ? norm2(r) : sdk::Term<lanes>{};
  }
};

}  // namespace trefoil::twisted_clover
