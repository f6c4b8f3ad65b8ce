// A Pass of HISQ for a batch on a GPU, in single and half and without halos. The sources are a team, and decode the
// links once. The bits are those of StaggeredHop.
#pragma once

#include "staggered_hop.hpp"
#include "trefoil/sdk/teams_gpu.hpp"

namespace trefoil::hisq {

/// out = a (factor D in + weight x) + b previous
template <class Format>
struct HopInTeam {
  using Site = sdk::Site<1>;
  using Hop = StaggeredHop<Format, true>;

  /// The long link with all its rows, its determinant, X, and the bits of the indices of the two neighbours.
  using Links = sdk::View<sdk::Single, 20>;

  struct alignas(sizeof(int4)) Shared {
    float links[face_count * Links::tile_words];
  };

  Hop hop;

  TREFOIL_INLINE sdk::Term<1> operator()(Site site, int source, Shared& shared) const {
    const Links links{shared.links, face_count};
    for (int face = sdk::team_row(); face < face_count; face += sdk::team_size())
      links.store(sdk::team_site(), links_at(site, face), face);
    typename Hop::Colours sum = hop.local_term(site, source);
    __syncthreads();
    TREFOIL_UNROLL
    for (int face = 0; face < face_count; ++face) {
      const sdk::Vec<float, 20> both = links.load(sdk::team_site(), face);
      const auto psi = [&](float index) { return hop.own(hop.carrier.in, {sdk::bit_cast<int>(index)}, source); };
      hop.add_unitary(sum, sdk::slice<9>(both, 0), both[9], psi(both[19].re));
      hop.add_fat(sum, sdk::slice<9>(both, 10), psi(both[19].im));
      sum = settled(sum);
    }
    return hop.finish(sum, site, source);
  }

  TREFOIL_INLINE sdk::Vec<float, 20> links_at(Site site, int face) const {
    const auto stored = hop.links.template load<sdk::Reuse::once>(site, face);
    const sdk::Vec<float, 7> unitary = Unitary<true>::unpacked(stored);
    const sdk::Point<1> point = hop.geometry.point(site, hop.part);
    const auto index = [&](int steps) { return sdk::bit_cast<float>(hop.geometry.neighbour_at(point, face, steps)); };
    return concatenate(
        concatenate(complete(sdk::slice<6>(unitary, 0)), sdk::slice<1>(unitary, 6)),
        concatenate(sdk::slice<9>(stored, Unitary<true>::size), sdk::Vec<float, 1>{{{index(3), index(1)}}}));
  }
};

}  // namespace trefoil::hisq
