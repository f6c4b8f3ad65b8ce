// The kernel of a Pass: hop, clover term, update and norm, with each spinor read and written once.
#pragma once

#include "clover.hpp"
#include "kernels.hpp"
#include "trefoil/sdk/coefficients.hpp"
#include "trefoil/sdk/stencil.hpp"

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
    if constexpr (Step < 0) return projected<Direction>(spinors(in, source), site, -sign);
    return rotated<Adjoint::yes>(links[Direction], site, projected<Direction>(spinors(in, source), site, sign));
  }

  template <int Direction, class Place>
  TREFOIL_STAGE static HalfSpinor<R> projected(sdk::View<Format, 12> psi, Place site, typename Format::Real s) {
    constexpr Reuse reuse = Direction < 2 ? Reuse::often : Reuse::later;
    return sdk::project<Direction>(psi.template load<reuse>(site), sdk::broadcast<R>(s));
  }

  template <Adjoint Dagger, class Place>
  TREFOIL_STAGE static HalfSpinor<R> rotated(sdk::View<LinkFormat<Format>, LinkSize> links, Place site,
                                             const HalfSpinor<R>& h) {
    const auto u = complete(decltype(links){links.data, 1}.template load<Reuse::once>(site));
    return sdk::rotate<Dagger>(u, h);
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
  Real inner_weights[face_count];
  sdk::View<Format, block_size> clover;  ///< Null if csw is zero.
  sdk::BatchView<Format, 12> out, x;
  sdk::Coefficients a, b;
  Real factor, twist;
  Pass::Local local;
  bool has_in, hops, has_edges, has_x, scales, reads_out, wants_norm;
};

/// The hop comes in two parts. The first has no branch to hold up a GPU's loads: it takes all neighbours from this
/// rank, and a hop through a face gets that face's `inner_weights`. The second, `WithEdges`, adds the hops through
/// faces that have a halo or a complex phase, whose inner weight is zero.
template <class Format, int LinkSize, bool WithEdges>
struct PassKernel {
  using Real = typename Format::Real;
  using Carrier = WilsonCarrier<Format, LinkSize>;
  using R = typename Carrier::R;
  using Spinor = sdk::Spinor<R>;
  static constexpr int lanes = sdk::lanes_for<Format>;
  static constexpr bool items_share_data = true;
  static constexpr int gpu_registers = sizeof(Real) == 8 ? 255 : Format::precision == Precision::single ? 128 : 96;
  using Site = sdk::Site<lanes>;
  using Point = sdk::Point<lanes>;

  PassArguments<Format, LinkSize> args;

  template <int Direction, int Step>
  TREFOIL_INLINE HalfSpinor<R> from_neighbour(const Point& point, int source) const {
    const auto neighbour = args.geometry.place(args.geometry.neighbour(point, Direction, Step));
    return args.carrier.template carry<Direction, -Step>(neighbour, source);
  }

  /// sum += weight (1 -+ gamma) U h, where a backward hop has had its link applied already.
  template <int Direction, int Step>
  TREFOIL_INLINE void add_arrival(Spinor& sum, Site site, R weight, const HalfSpinor<R>& h) const {
    const R s = sdk::broadcast<R>(-Step * args.carrier.sign);
    if constexpr (Step > 0) {
      sdk::add_expanded<Direction>(sum, weight, Carrier::template rotated<Adjoint::no>(args.links[Direction], site, h),
                                   s);
    } else {
      sdk::add_expanded<Direction>(sum, weight, h, s);
    }
  }

  template <int Direction, int Step>
  TREFOIL_INLINE void add_inner(Spinor& sum, Site site, const Point& point, int source) const {
    const Real face_weight = args.inner_weights[face_of(Direction, Step)];
    const auto leaves = args.geometry.leaves(point, Direction, Step);
    if (!sdk::on_gpu && face_weight == 0 && sdk::all(leaves)) return;
    const R weight = sdk::select(leaves, sdk::broadcast<R>(face_weight), sdk::broadcast<R>(args.factor));
    add_arrival<Direction, Step>(sum, site, weight, from_neighbour<Direction, Step>(point, source));
  }

  template <int Direction, int Step>
  TREFOIL_INLINE void add_edge(Spinor& sum, Site site, const Point& point, int source) const {
    const auto leaves = args.geometry.leaves(point, Direction, Step);
    if (args.inner_weights[face_of(Direction, Step)] != 0 || !sdk::any(leaves)) return;
    HalfSpinor<R> h = args.ghosts.has(Direction)
                          ? args.ghosts.template load<Direction, Step>(args.geometry, point, source)
                          : from_neighbour<Direction, Step>(point, source);
    turn(h, args.phases[face_of(Direction, Step)]);
    add_arrival<Direction, Step>(sum, site, sdk::select(leaves, sdk::broadcast<R>(args.factor), R{}), h);
  }

  TREFOIL_STAGE static void turn(HalfSpinor<R>& h, Cx<Real> phase) { h = sdk::broadcast<R>(phase) * h; }

  /// sum += factor H in
  template <int... D>
  TREFOIL_INLINE void add_hops(Spinor& sum, Site site, int source,
                               std::integer_sequence<int, D...> /*directions*/) const {
    const Point point = args.geometry.point(site, args.part);
    // Edges come first: after the inner hops, a compiler would hold those hops' loads in registers for them.
    if (WithEdges && args.has_edges) {
      ((add_edge<D, +1>(sum, site, point, source), add_edge<D, -1>(sum, site, point, source)), ...);
    }
    ((add_inner<D, +1>(sum, site, point, source), add_inner<D, -1>(sum, site, point, source)), ...);
  }

  TREFOIL_INLINE Cx<R> shift(int chirality) const {
    return sdk::broadcast<R>(Cx<Real>{1, chirality == 0 ? args.twist : -args.twist});
  }

  TREFOIL_INLINE Block<R> block(Site site, int chirality) const {
    return sdk::View<Format, block_size>{args.clover.data, 2}.template load<Reuse::once>(site, chirality);
  }

  /// y = A^-1 y on one chirality.
  template <bool WithClover>
  TREFOIL_STAGE void divide(Spinor& y, Site site, int chirality) const {
    const HalfSpinor<R> old = sdk::slice<6>(y, 6 * chirality);
    place(y, 6 * chirality,
          WithClover ? solve_block(block(site, chirality), shift(chirality), old) : inverse(shift(chirality)) * old);
  }

  /// sum += A x on one chirality.
  template <bool WithClover>
  TREFOIL_STAGE void add_diagonal(Spinor& sum, Site site, int chirality, const Spinor& x) const {
    const HalfSpinor<R> old = sdk::slice<6>(sum, 6 * chirality);
    const HalfSpinor<R> mine = sdk::slice<6>(x, 6 * chirality);
    place(sum, 6 * chirality,
          WithClover ? add_block_product(old, block(site, chirality), shift(chirality), mine)
                     : add_product(old, shift(chirality), mine));
  }

  template <bool WithClover>
  TREFOIL_INLINE void add_local_terms(Spinor& r, Site site, int source) const {
    if (args.local == Pass::Local::inverse_on_in) {
      divide<WithClover>(r, site, 0);
      divide<WithClover>(r, site, 1);
    }
    if (!args.has_x) return;
    const Spinor x = Carrier::spinors(args.x, source).template load<Reuse::once>(site);
    if (args.local == Pass::Local::diagonal_on_x) {
      add_diagonal<WithClover>(r, site, 0, x);
      add_diagonal<WithClover>(r, site, 1, x);
    } else {
      r = r + x;
    }
  }

  TREFOIL_INLINE sdk::Term<lanes> operator()(Site site, int source) const {
    const auto out = Carrier::spinors(args.out, source);
    out.prefetch(site);
    Spinor r = sdk::zero<R, 12>();
    if (args.hops) {
      add_hops(r, site, source, std::make_integer_sequence<int, dimensions>{});
    } else if (args.has_in) {
      r = sdk::broadcast<R>(args.factor) * Carrier::spinors(args.carrier.in, source).load(site);
    }
    if (args.clover.data != nullptr) {
      add_local_terms<true>(r, site, source);
    } else {
      add_local_terms<false>(r, site, source);
    }
    if (args.scales) r = args.a.template get<R>(source) * r;
    if (args.reads_out) r = add_product(r, args.b.template get<R>(source), out.load(site));
    out.store(site, r);
    return args.wants_norm ? norm2(r) : sdk::Term<lanes>{};
  }
};

}  // namespace trefoil::twisted_clover
