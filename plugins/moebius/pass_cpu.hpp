// The kernel of a Pass on a CPU.
#pragma once

#include "pass_data.hpp"

namespace trefoil::moebius {

/// U h, for one spin of h = upper + Sign G lower. It goes a column at a time, which keeps six sums in flight.
template <int Direction, int Sign, class R>
TREFOIL_INLINE sdk::Vec<R, 3> carried(const sdk::ColourMatrix<R>& u, const sdk::Spinor<R>& psi, int spin) {
  const sdk::GammaEntry g = sdk::gamma_entry(Direction, spin);
  sdk::Vec<R, 3> z;
  TREFOIL_UNROLL
  for (int k = 0; k < 3; ++k) {
    const sdk::Cx<R> h = psi[3 * spin + k] + times_i(psi[6 + 3 * g.column + k], g.power + 1 - Sign);
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) z[c] = k == 0 ? u[3 * c] * h : add_product(z[c], u[3 * c + k], h);
  }
  return z;
}

/// sum = [sum] + (1 - gamma) U psi + (1 + gamma) V chi. The two share each access to the sum, and add to it with no
/// product.
template <int Direction, bool Adds, class R>
TREFOIL_NOINLINE void add_both_hops(sdk::Spinor<R>& __restrict__ sum, const sdk::ColourMatrix<R>& u,
                                    const sdk::Spinor<R>& psi, const sdk::ColourMatrix<R>& v,
                                    const sdk::Spinor<R>& chi) {
  TREFOIL_UNROLL
  for (int spin = 0; spin < 2; ++spin) {
    sdk::keep_in_memory(u);
    const sdk::GammaEntry g = sdk::gamma_entry(Direction, spin);
    const int upper = 3 * spin;
    const int lower = 6 + 3 * g.column;
    const auto minus = carried<Direction, -1>(u, psi, spin);
    const auto plus = carried<Direction, +1>(v, chi, spin);
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) {
      const sdk::Cx<R> turned = times_i(plus[c] - minus[c], 4 - g.power);
      sum[upper + c] = Adds ? sum[upper + c] + (plus[c] + minus[c]) : plus[c] + minus[c];
      sum[lower + c] = Adds ? sum[lower + c] + turned : turned;
    }
  }
}

/// An item is a source. The hops of all slices stay in the nearest cache until they are mixed.
template <class Format>
struct HopOnLine : PassData<Format> {
  using Data = PassData<Format>;
  using typename Data::Point;
  using typename Data::R;
  using typename Data::Site;
  using typename Data::Spinor;

  /// The spinors one step away from some sites.
  template <int Direction, int Step>
  struct Neighbours {
    TREFOIL_INLINE Neighbours(const Data& pass, const Point& from, int field)
        : data(pass),
          point(from),
          source(field),
          place(pass.geometry.place(pass.geometry.neighbour(from, Direction, Step))),
          has_ghosts(pass.ghosts.has(Direction) && sdk::any(pass.geometry.leaves(from, Direction, Step))) {}

    /// The result may be `spare`. A ghost h stands as the spinor (h, 0), whose projection it is.
    TREFOIL_INLINE const Spinor& at(int s, Spinor& spare) const {
      constexpr sdk::Reuse reuse = Direction < 2 ? sdk::Reuse::often : sdk::Reuse::later;
      if constexpr (Format::precision != Precision::half) {
        if (!has_ghosts) return data.carrier.in[source].template borrow<reuse>(place, s, spare);
      }
      decode(spare, s);
      return spare;
    }

    TREFOIL_STAGE void decode(Spinor& psi, int s) const {
      psi = data.carrier.in[source].template load<sdk::Reuse::later>(place, s);
      if (!has_ghosts) return;
      const auto ghost = data.ghosts.template load<Direction, Step>(data.geometry, point, source * data.slices + s);
      psi = select(data.geometry.leaves(point, Direction, Step), concatenate(ghost, sdk::zero<R, 6>()), psi);
    }

    const Data& data;
    const Point& point;
    int source;
    sdk::Scattered<Data::lanes> place;
    bool has_ghosts;
  };

  /// The adjoint of H has the other projectors.
  template <int Direction>
  TREFOIL_STAGE void add_direction(Spinor* line, Site site, const Point& point, int source) const {
    const auto& u = this->links.template borrow<sdk::Reuse::once>(site, face_of(Direction, +1));
    const auto& v = this->links.template borrow<sdk::Reuse::once>(site, face_of(Direction, -1));
    const Neighbours<Direction, +1> ahead(*this, point, source);
    const Neighbours<Direction, -1> behind(*this, point, source);
    const bool plain = this->carrier.sign > 0;
    for (int s = 0; s < this->slices; ++s) {
      if (Direction == 0) this->out[source].prefetch(site, s);  // Here the products hide the wait for memory.
      if (Direction == 1 && this->on_x.width > 0) this->x[source].prefetch(site, s);
      Spinor spare[2];
      const Spinor& psi = ahead.at(s, spare[0]);
      const Spinor& chi = behind.at(s, spare[1]);
      add_both_hops<Direction, (Direction > 0)>(line[s], plain ? u : v, plain ? psi : chi, plain ? v : u,
                                                plain ? chi : psi);
    }
  }

  TREFOIL_INLINE sdk::Term<Data::lanes> operator()(Site site, int source) const {
    Spinor line[most_slices];
    if (this->hops) {
      const Point point = this->geometry.point(site, this->part);
      add_direction<0>(line, site, point, source);
      add_direction<1>(line, site, point, source);
      add_direction<2>(line, site, point, source);
      add_direction<3>(line, site, point, source);
    }
    const auto hopped = [&](int column) -> const Spinor& { return line[column]; };
    sdk::Term<Data::lanes> norm{};
    for (int s = 0; s < this->slices; ++s) {
      Spinor r;
      this->template mix<0>(r, site, source, s, line[s], hopped);
      this->template mix<1>(r, site, source, s, line[s], hopped);
      norm = norm + this->finish(r, site, source, s);
    }
    return norm;
  }
};

}  // namespace trefoil::moebius
