// The force of a Wilson hop. Each link gets an outer product of projected spinors.
#pragma once

#include "trefoil/sdk/shell.hpp"
#include "trefoil/sdk/spinor.hpp"

namespace trefoil::sdk {

/// sum += the sum over both spins of x y^dagger
[[maybe_unused]] TREFOIL_STAGE static void add_outer(LinkMatrix& sum, const HalfSpinor<LinkReal>& x,
                                                     const HalfSpinor<LinkReal>& y) {
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) {
    sum[n] = add_conj_product(add_conj_product(sum[n], y[n % 3], x[n / 3]), y[3 + n % 3], x[3 + n / 3]);
  }
}

/// What a WilsonHopForce reads. It sends the shells of the spinors, and needs none of the links. There are at most
/// `batch_limit` pairs.
struct WilsonHopFields {
  WilsonHopFields(ShellSweep& sweep, const Shelled<9>& u, Fields y, Fields x)
      : links(u),
        left(sweep.send<12>(y, Reach::ahead)),
        right(sweep.send<12>(x, Reach::ahead)),
        pairs(static_cast<int>(x.size())) {}

  Shelled<9> links;
  Shelled<12> left, right;
  int pairs;
};

/// force += the force of -kappa sum_i Re left[i]^dagger H right[i], for fields of any number of spinors a site, with
///
///   H psi(x) = sum_d (1 - gamma_d) U_d(x) psi(x + d) + (1 + gamma_d) U_d(x - d)^dagger psi(x - d).
///
/// Launch it with `link_items` items.
template <bool Halos>
struct WilsonHopForce {
  static constexpr int lanes = link_lanes;
  static constexpr bool items_share_data = true;

  WilsonHopForce(const Field& to, const Around<Halos>& around, const WilsonHopFields& fields, double hopping,
                 const std::array<Complex, 4>& boundary_phases)
      : surroundings(around.surroundings),
        links(around.read(fields.links)),
        force(to),
        left(around.read(fields.left)),
        right(around.read(fields.right)),
        pairs(fields.pairs),
        kappa(hopping) {
    for (int d = 0; d < dimensions; ++d) phases[d] = {boundary_phases[d].real(), boundary_phases[d].imag()};
  }

  TREFOIL_STAGE static HalfSpinor<LinkReal> projected(const ShellReader<12, Halos>& fields, int pair, int spinor,
                                                      Spot spot, int direction, double sign) {
    const Spinor<LinkReal> psi = fields.load(spot, spinor, pair);
    const auto s = broadcast<LinkReal>(sign);
    if (direction == 0) return project<0>(psi, s);
    if (direction == 1) return project<1>(psi, s);
    return direction == 2 ? project<2>(psi, s) : project<3>(psi, s);
  }

  /// What the link is to be multiplied by.
  TREFOIL_INLINE LinkMatrix staple(Site<lanes> site, int part, int d) const {
    const auto point = surroundings.point(site, part);
    const Axis axis = surroundings.axis(point, d);
    const Spot here = surroundings.spot(point, part);
    const Spot ahead = axis.move(here, +1);
    auto sum = zero<LinkReal, 9>();
    for (int pair = 0; pair < pairs; ++pair) {
      for (int f = 0; f < right.fields.groups; ++f) {
        add_outer(sum, projected(right, pair, f, ahead, d, -1), projected(left, pair, f, here, d, -1));
        add_outer(sum, projected(left, pair, f, ahead, d, +1), projected(right, pair, f, here, d, +1));
      }
    }
    const Mask<lanes> last = axis.x == surroundings.last_slice(d);
    const Cx<LinkReal> factor{select(last, broadcast<LinkReal>(-kappa * phases[d].re), broadcast<LinkReal>(-kappa)),
                              select(last, broadcast<LinkReal>(-kappa * phases[d].im), LinkReal{})};
    return factor * sum;
  }

  TREFOIL_INLINE void add(Site<lanes> site, int part, int d, const LinkMatrix& total) const {
    const LinkMatrix link = links.load(surroundings.spot(surroundings.point(site, part), part), d);
    force.add(site, part, d, force_of(times(link, total)));
  }

  TREFOIL_INLINE void operator()(Site<lanes> site, int item) const {
    add(site, item / dimensions, item % dimensions, staple(site, item / dimensions, item % dimensions));
  }

  Surroundings surroundings;
  ShellReader<9, Halos> links;
  BothParts<9> force;
  ShellReader<12, Halos> left, right;
  int pairs;
  double kappa;
  Cx<double> phases[4] = {};  ///< Of the links of the last slice.
};

}  // namespace trefoil::sdk
