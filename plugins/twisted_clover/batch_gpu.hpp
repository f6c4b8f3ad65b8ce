// A Pass for a batch of sources on CUDA and HIP, where the arithmetic binds and not the memory. The sources are a
// team, and work out once what they have in common: the neighbours, the whole links, and the factors of the clover
// term. The bits are those of PassKernel.
#pragma once

#include "pass_kernel.hpp"
#include "trefoil/sdk/teams_gpu.hpp"

namespace trefoil::twisted_clover {

/// For each source, with A = 1 + clover term + i twist gamma_5, and the terms in brackets as the Pass asks:
///
///   out = a (factor [A^-1] H in + [[A] x] + [source_weight source]) + b previous
///   H psi(x) = sum_d (1 - gamma_d) U_d(x) psi(x + d) + (1 + gamma_d) U_d(x - d)^dagger psi(x - d)
template <class Format>
struct BatchPass {
  using Site = sdk::Site<1>;
  using Spinor = sdk::Spinor<float>;

  /// A link, and as a tenth number the weight of its hop and the bits of the neighbour's index.
  using Links = sdk::View<sdk::Single, 10>;
  using CloverFactors = sdk::View<sdk::Single, 36>;

  struct alignas(sizeof(int4)) Shared {
    float links[face_count * Links::tile_words];
    float factors[2 * CloverFactors::tile_words];
  };

  PassKernel<Format, 6, 1> pass;

  /// Returns false if the pass does not suit.
  bool try_launch(const Backend& backend, sdk::Range range, int sources, sdk::Partials partials) const {
    constexpr int fewest_sources = 4;
    const bool plain_hop = pass.hops && !pass.hop.has_edges && pass.local_term.clover != nullptr && !pass.inverts_out;
    if (!plain_hop || sources < fewest_sources) return false;
    sdk::for_each_in_teams(backend, range, sources, *this, partials);
    return true;
  }

  TREFOIL_INLINE Cx<double> operator()(Site site, int source, Shared& shared) const {
    const Links links{shared.links, face_count};
    const CloverFactors factors{shared.factors, 2};
    const int row = sdk::team_row();
    const int rows = sdk::team_size();
    const bool has_all_faces = pass.hop.factors[0] != 0 && pass.hop.factors[1] != 0;  // Otherwise it has one or none.
    const bool inverts_clover = pass.local == Pass::Local::inverse_on_in;
    for (int face = row; face < face_count; face += rows) {
      if (has_all_faces || pass.hop.factors[face] != 0) links.store(sdk::team_site(), link_at(site, face), face);
    }
    const int chirality = rows - 1 - row;
    if (inverts_clover && chirality < 2) factors.store(sdk::team_site(), clover_factors_at(site, chirality), chirality);
    __syncthreads();

    Spinor r = sdk::zero<float, 12>();
    constexpr std::make_integer_sequence<int, face_count> faces;
    has_all_faces ? add_hops<true>(r, links, source, faces) : add_hops<false>(r, links, source, faces);
    if (inverts_clover) {
      apply_clover_inverse(&r[0], factors.load(sdk::team_site(), 0));
      apply_clover_inverse(&r[6], factors.load(sdk::team_site(), 1));
    }
    pass.template add_x<true>(&r, site, source, 0);
    return pass.finish(&r, site, source, 0);
  }

  /// U_d(x) for a forward face and U_d(x - d) for a backward one, with the tenth number of Links.
  TREFOIL_INLINE sdk::Vec<float, 10> link_at(Site site, int face) const {
    const auto& hop = pass.hop;
    const int step = face == face_of(face / 2, +1) ? +1 : -1;
    const sdk::Point<1> point = hop.geometry.point(site, hop.part);
    int neighbour = 0;
    bool leaves = false;
    TREFOIL_UNROLL
    for (int d = 0; d < dimensions; ++d) {  // A variable index would put the point into memory.
      if (d != face / 2) continue;
      neighbour = hop.geometry.place(hop.geometry.neighbour(point, d, step)).indices;
      leaves = hop.geometry.leaves(point, d, step);
    }
    const auto stored = step > 0 ? hop.links : hop.carrier.links;
    const auto link = complete(stored.view().template load<Reuse::once>(step > 0 ? site : Site{neighbour}, face / 2));
    const float weight = leaves ? hop.inner_weights[face] : hop.factors[face];
    return concatenate(link, sdk::Vec<float, 1>{{{weight, sdk::bit_cast<float>(neighbour)}}});
  }

  /// The triangular factors of A's 6 x 6 block of this chirality.
  TREFOIL_INLINE sdk::Vec<float, 36> clover_factors_at(Site site, int chirality) const {
    const Block<float> block = pass.local_term.block(site, chirality);
    sdk::Vec<float, 36> factors;
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) {
      const sdk::Vec<float, 6> row = factor_row(block, pass.local_term.shift(chirality), factors, i);
      TREFOIL_UNROLL
      for (int j = 0; j < 6; ++j) factors[6 * i + j] = row[j];
    }
    return factors;
  }

  /// With `All`, no branch holds up the loads.
  template <bool All, int... Face>
  TREFOIL_INLINE void add_hops(Spinor& sum, Links links, int source,
                               std::integer_sequence<int, Face...> /*faces*/) const {
    ((All || pass.hop.factors[Face] != 0 ? add_hop<Face / 2, (Face == face_of(Face / 2, +1) ? +1 : -1)>(
                                               sum, links.load(sdk::team_site(), Face), source)
                                         : void()),
     ...);
  }

  /// sum += weight (1 + s gamma_d) U psi(neighbour), with U^dagger for a backward step.
  template <int Direction, int Step>
  TREFOIL_INLINE void add_hop(Spinor& sum, const sdk::Vec<float, 10>& face, int source) const {
    const float s = -Step * pass.hop.carrier.sign;
    const Site neighbour{sdk::bit_cast<int>(face[9].im)};
    float weight = face[9].re;
    const HalfSpinor<float> h = pass.hop.carrier.template projected<Direction>(neighbour, source, s, weight);
    constexpr Adjoint way = Step > 0 ? Adjoint::no : Adjoint::yes;
    sdk::add_expanded<Direction>(sum, weight, sdk::rotate<way>(sdk::slice<9>(face, 0), h), s);
  }

  /// y = A^-1 y, on one chirality.
  TREFOIL_INLINE static void apply_clover_inverse(Cx<float>* y, const sdk::Vec<float, 36>& factors) {
    TREFOIL_UNROLL
    for (int i = 0; i < 6; ++i) substitute_forward(sdk::slice<6>(factors, 6 * i), i, y);
    substitute_back(factors, y);
  }
};

}  // namespace trefoil::twisted_clover
