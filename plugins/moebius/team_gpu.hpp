// The kernel of a Pass with a hop on a GPU, in single and half. The slices of a site are a team. They decode its links
// once, and then mix their hops in the same shared memory, which saves a pass over the field.
#pragma once

#include "pass_data.hpp"
#include "trefoil/sdk/teams_gpu.hpp"

namespace trefoil::moebius {

/// An item is source Ls + s:   out = a (factor [after] H [before] in + on_x x) + b previous
///
/// With `after`, a team has to be the slices of one source. `before` has the width 2, and rules out halos.
template <class Format, bool Halos, bool Before>
struct HopInTeam : PassData<Format> {
  using Site = sdk::Site<1>;
  using Spinor = sdk::Spinor<float>;
  using Spinors = sdk::View<Format, 12>;
  static constexpr int most = sdk::largest_team;

  /// A link, and as a tenth number the bits of `neighbour`.
  using Links = sdk::View<sdk::Single, 10>;

  struct alignas(2 * sizeof(float)) Number : sdk::Cx<float> {};

  union alignas(sizeof(int4)) Shared {
    float links[face_count * Links::tile_words];
    Number hops[most][12][sdk::packet_sites<1>];  ///< By slice and component.
  };

  HopInTeam(const PassData<Format>& data, const Pass& pass) : PassData<Format>(data), before(pass.before) {
    for (int n = 0; n < 2 * data.slices * data.after.width; ++n) {
      const int row = n / data.after.width;
      const Mixing::Entry& entry = pass.after->host_entries()[n];
      weights[row / data.slices][row % data.slices][entry.column] += entry.narrow;
    }
  }

  Rows before;
  float weights[2][most][most] = {};  ///< Those of `after`, by chirality, row and column.

  TREFOIL_INLINE sdk::Term<1> operator()(Site site, int item, Shared& shared) const {
    const int source = this->carrier.by_slices.quotient(item);
    const int s = item - source * this->slices;
    const Links links{shared.links, face_count};
    for (int face = sdk::team_row(); face < face_count; face += sdk::team_size()) {
      const sdk::Vec<float, 1> from{{{sdk::bit_cast<float>(neighbour(site, face)), 0}}};
      links.store(sdk::team_site(), concatenate(this->links.template load<sdk::Reuse::once>(site, face), from), face);
    }
    __syncthreads();

    Spinor r = sdk::zero<float, 12>();
    TREFOIL_KEEP_LOOP  // With all eight hops in sight, a compiler starts more loads than it has registers for.
    for (int back = 0; back < 2; ++back) {
      add_hop<0>(r, links, back, source, s);
      add_hop<1>(r, links, back, source, s);
      add_hop<2>(r, links, back, source, s);
      add_hop<3>(r, links, back, source, s);
    }
    if (this->after.width > 0) mix_slices(r, shared);
    if (this->on_x.width == 2) {
      r = r + this->on_x.template two_terms<sdk::Reuse::once>(this->x[source], site, s, this->slices);
    } else if (this->on_x.width > 0) {
      r = r + mixed_x(site, source, s);
    }
    return this->finish(r, site, source, s);
  }

  /// ~n for the slot n of a halo. A local site is given as that of its first slice in a View of one group, whose
  /// addresses take fewer products.
  TREFOIL_INLINE int neighbour(Site site, int face) const {
    const sdk::Geometry& lattice = this->geometry;
    const sdk::Point<1> point = lattice.point(site, this->part);
    const int index = lattice.neighbour_at(point, face, 1);
    const int lane = index % sdk::packet_sites<1>;
    const int local = (index - lane) * this->slices + lane;
    if (!Halos || !this->ghosts.has(face / 2)) return local;
    const int step = 1 - 2 * (face % 2);
    const auto along = [&]<int D>() {
      const int slot = this->ghosts.first_slots[face ^ 1] + this->ghosts.template within_face<D>(lattice, point);
      return lattice.leaves(point, D, step) ? ~slot : local;
    };
    if (face < 4) return face < 2 ? along.template operator()<0>() : along.template operator()<1>();
    return face < 6 ? along.template operator()<2>() : along.template operator()<3>();
  }

  /// sum += factor (1 -+ gamma) U [before] psi, forwards or back.
  template <int Direction>
  TREFOIL_INLINE void add_hop(Spinor& sum, Links links, int back, int source, int s) const {
    const sdk::Vec<float, 10> face = links.load(sdk::team_site(), face_of(Direction, +1) + back);
    const float sign = back == 0 ? -this->carrier.sign : this->carrier.sign;
    const int from = sdk::bit_cast<int>(face[9].re);
    const Spinors in{this->carrier.in.data[source]};
    float weight = this->factor;
    sdk::HalfSpinor<float> h;
    if constexpr (Before) {
      h = sdk::project<Direction>(before.two_terms<sdk::Reuse::often>(in, {from}, s, this->slices), sign);
    } else if (Halos && from < 0) {
      h = this->ghosts.values.load(Site{~from}, source * this->slices + s);
    } else {
      h = sdk::project<Direction>(in.template load_unscaled<sdk::Reuse::often>(Site{from}, s, weight), sign);
    }
    sdk::add_expanded<Direction>(sum, weight, sdk::rotate(sdk::slice<9>(face, 0), h), sign);
    sum = settled(sum);
  }

  TREFOIL_INLINE Spinor mixed_x(Site site, int source, int s) const {
    sdk::HalfSpinor<float> sums[2] = {};
    const auto slice_of = [&](int column) { return this->x[source].load(site, column); };
    this->on_x.template add<0>(sums[0], s, this->slices, slice_of);
    this->on_x.template add<1>(sums[1], s, this->slices, slice_of);
    return concatenate(sums[0], sums[1]);
  }

  /// r = after r. Between the barriers a row has one component of all slices, and so reads each number once.
  TREFOIL_INLINE void mix_slices(Spinor& r, Shared& shared) const {
    const int lane = sdk::team_site().index;
    __syncthreads();
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) shared.hops[sdk::team_row()][i][lane] = {r[i]};
    __syncthreads();
    for (int i = sdk::team_row(); i < 12; i += sdk::team_size()) {
      if constexpr (sdk::vendor::groups_per_wave > 1) {  // The rows of a wave may differ in their chirality.
        mix_component(shared, i / 6, i, lane);
      } else {  // The weights become constants of the instructions.
        i < 6 ? mix_component(shared, 0, i, lane) : mix_component(shared, 1, i, lane);
      }
    }
    __syncthreads();
    TREFOIL_UNROLL
    for (int i = 0; i < 12; ++i) r[i] = Number(shared.hops[sdk::team_row()][i][lane]);
  }

  TREFOIL_INLINE void mix_component(Shared& shared, int chirality, int i, int lane) const {
    Number values[most];
    TREFOIL_UNROLL
    for (int s = 0; s < most; ++s) values[s] = shared.hops[sdk::min(s, this->slices - 1)][i][lane];
    TREFOIL_UNROLL
    for (int s = 0; s < most; ++s) {
      sdk::Cx<float> sum{};
      TREFOIL_UNROLL
      for (int column = 0; column < most; ++column) sum = sum + weights[chirality][s][column] * values[column];
      shared.hops[s][i][lane] = {sum};
    }
  }
};

}  // namespace trefoil::moebius
