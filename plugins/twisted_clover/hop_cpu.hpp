// The hop on a CPU. All faces share a few short functions, because a processor runs only as much code at full speed as
// its cache of decoded instructions holds. They add and subtract where a GPU multiplies by a sign, and the factor of
// the hop comes last.
#pragma once

#include "hop.hpp"
#include "pacing_cpu.hpp"
#include "routes_cpu.hpp"

namespace trefoil::twisted_clover {

/// a + i^Power b
template <int Power, class R>
TREFOIL_INLINE Cx<R> add_turned(const Cx<R>& a, const Cx<R>& b) {
  return Power < 2 ? a + times_i(b, Power) : a - times_i(b, Power - 2);
}

template <class R>
TREFOIL_NOINLINE void find_third_row(Cx<R>* third, const sdk::Vec<R, 6>& stored) {
  sdk::Vec<R, 6> rows;
  TREFOIL_UNROLL
  for (int i = 0; i < 6; ++i) rows[i] = in_registers(stored[i]);
  const sdk::ColourMatrix<R> u = complete(rows);
  TREFOIL_UNROLL
  for (int i = 0; i < 3; ++i) third[i] = in_registers(u[6 + i]);
}

/// One of the two spins that a hop carries. The arguments are colour vectors, and the rows of U:
///
///   z = U (upper + i^Power lower),   upper_sum += z,   lower_sum += i^-Power z
///
/// A backward hop has the adjoint of the same rounded U, so that the operator's adjoint stays exact.
template <int Power, Adjoint Dagger, class R, int Bytes>
TREFOIL_NOINLINE void add_spin(Cx<R>* __restrict__ upper_sum, Cx<R>* __restrict__ lower_sum, const Cx<R>* upper,
                               const Cx<R>* lower, const Cx<R>* two_rows, const Cx<R>* third_row,
                               Upcoming<Bytes> upcoming) {
  const auto u = [&](int row, int column) {
    return in_registers(row < 2 ? two_rows[3 * row + column] : third_row[column]);
  };
  Cx<R> h[3];
  Cx<R> z[3];
  TREFOIL_UNROLL
  for (int c = 0; c < 3; ++c) h[c] = add_turned<Power>(upper[c], lower[c]);
  TREFOIL_UNROLL
  for (int k = 0; k < 3; ++k) {
    upcoming.fetch(k, 3);
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) {
      if constexpr (Dagger == Adjoint::no) {
        z[c] = in_registers(k == 0 ? u(c, 0) * h[0] : add_product(z[c], u(c, k), h[k]));
      } else {
        z[c] = in_registers(k == 0 ? conj_product(u(0, c), h[0]) : add_conj_product(z[c], u(k, c), h[k]));
      }
    }
  }
  TREFOIL_UNROLL
  for (int c = 0; c < 3; ++c) {
    upper_sum[c] = upper_sum[c] + z[c];
    lower_sum[c] = add_turned<(4 - Power) % 4>(lower_sum[c], z[c]);
  }
}

template <class Format, int LinkSize, int Flavours>
struct Hop : HopFaces<Format, LinkSize, Flavours> {
  static constexpr int lanes = sdk::lanes_for<Format>;
  using Real = typename Format::Real;
  using R = sdk::Simd<Real, lanes>;
  using Spinor = sdk::Spinor<R>;
  using Site = sdk::Site<lanes>;

  Routes<lanes> routes;
  Real common_factor;  ///< That of each face whose factor is not 0.

  /// sums[f] = H in, for the items from the first on and each term with its factor. The sums have to start as zero.
  template <bool InnerGhostsInX, int... D>
  TREFOIL_INLINE void add(Spinor* sums, Site site, int first_item, std::integer_sequence<int, D...> directions) const {
    static_assert(!InnerGhostsInX);
    routes.prefetch(site);
    if (this->carrier.sign > 0) {
      ((add_inner<D, +1, -1>(sums, site, first_item), add_inner<D, -1, +1>(sums, site, first_item)), ...);
    } else {
      ((add_inner<D, +1, +1>(sums, site, first_item), add_inner<D, -1, -1>(sums, site, first_item)), ...);
    }
    if (common_factor != 1) {
      for (int f = 0; f < Flavours; ++f) weigh(sums[f], sums[f], sdk::broadcast<R>(common_factor));
    }
    if (this->has_edges && ((is_on_edge(site, 2 * D) || is_on_edge(site, 2 * D + 1)) || ...))
      add_edges(sums, site, first_item, directions);
  }

 private:
  /// sums[f] += (1 + Sign gamma) U psi
  template <int Direction, int Step, int Sign>
  TREFOIL_INLINE void add_inner(Spinor* sums, Site site, int first_item) const {
    constexpr int face = face_of(Direction, Step);
    constexpr Adjoint way = Step > 0 ? Adjoint::no : Adjoint::yes;
    const Route<lanes>& route = routes.route(site, face);
    if (this->factors[face] == 0 || (route.all_leave() && this->edges[face] >= 0)) return;
    const auto& link = this->links.view().template borrow<Reuse::once>(site, face);
    Cx<R> found[3];
    if constexpr (LinkSize == 6) find_third_row(found, link);
    const Cx<R>* third_row = LinkSize == 6 ? found : &link[LinkSize - 3];
    TREFOIL_UNROLL
    for (int f = 0; f < Flavours; ++f) {
      const auto tiles = this->carrier.spinors(first_item).tiles(f);
      const auto upcoming = tile_after(tiles, route.first);
      Spinor spare;
      const Spinor& psi = spinors_behind(tiles, site, face, spare);
      constexpr sdk::GammaEntry g0 = sdk::gamma_entry(Direction, 0);
      constexpr sdk::GammaEntry g1 = sdk::gamma_entry(Direction, 1);
      add_spin<(g0.power + 1 - Sign) % 4, way>(&sums[f][0], &sums[f][6 + 3 * g0.column], &psi[0],
                                               &psi[6 + 3 * g0.column], &link[0], third_row, upcoming.part(0));
      add_spin<(g1.power + 1 - Sign) % 4, way>(&sums[f][3], &sums[f][6 + 3 * g1.column], &psi[3],
                                               &psi[6 + 3 * g1.column], &link[0], third_row, upcoming.part(1));
    }
  }

  /// The spinors of the neighbours, times the sign of the boundary, or times 0 beyond an edge. Most need no copy, and
  /// the others are in `spare`.
  template <class Word, int Words>
  TREFOIL_INLINE const Spinor& spinors_behind(sdk::Tiles<Word, Words> tiles, Site site, int face, Spinor& spare) const {
    const Spinor* psi = &spare;
    if constexpr (Format::precision == Precision::half) {
      sdk::Int<lanes> words[Words];
      decode(spare, routes.read(tiles, site, face, words));
    } else {
      psi = reinterpret_cast<const Spinor*>(routes.read(tiles, site, face, &spare[0].re));
    }
    const Route<lanes>& route = routes.route(site, face);
    if (route.leaving == 0) return *psi;
    const Real beyond = this->edges[face] >= 0 ? 0 : this->phases[face].re;
    if (beyond == 1) return *psi;
    weigh(spare, *psi, sdk::select(route.leaves(), sdk::broadcast<R>(beyond), sdk::broadcast<R>(1)));
    return spare;
  }

  TREFOIL_INLINE bool is_on_edge(Site site, int face) const {
    return this->edges[face] >= 0 && routes.route(site, face).leaving != 0;
  }

  template <int... D>
  TREFOIL_NOINLINE void add_edges(Spinor* sums, Site site, int first_item,
                                  std::integer_sequence<int, D...> /*directions*/) const {
    const sdk::Point<lanes> point = this->geometry.point(site, this->part);
    ((this->template add_edge<D, +1>(sums, site, point, first_item),
      this->template add_edge<D, -1>(sums, site, point, first_item)),
     ...);
  }

  TREFOIL_NOINLINE static void decode(Spinor& __restrict__ psi, const sdk::Int<lanes>* words) {
    const Spinor decoded = Format::template decode<12>(words);
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) psi[i] = {decoded[i].re, decoded[i].im};
  }

  TREFOIL_NOINLINE static void weigh(Spinor& to, const Spinor& from, R weight) {
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) to[i] = weight * from[i];
  }
};

}  // namespace trefoil::twisted_clover
