// Stout smearing and its force. An item of each kernel is one link, and
//
//   X = rho TA(C U^dagger),   V = exp(X) U.
//
// An action that changes by Re tr (dV V^dagger G) changes by Re tr (dU U^dagger e^-X G e^X) + Re tr (dX Lambda), with
//
//   Lambda = integral_0^1 ds e^-sX G e^sX.
//
// At fixed Lambda, the second part is the change of sum Re tr (W C^dagger) with W = -rho Lambda U. That is a sum of
// plaquettes in which one link at a time is replaced by its W.
#include <cmath>
#include <numbers>

#include "trefoil/core/plugin.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/link_forces.hpp"
#include "trefoil/service/smearing.hpp"

namespace trefoil {
namespace {

using sdk::LinkMatrix;
using sdk::LinkReal;
using sdk::times;
using LinkComplex = sdk::Cx<LinkReal>;

/// The series below reach the rounding of double for a matrix with no eigenvalue larger than this.
constexpr double largest_eigenvalue = 1.1;

TREFOIL_INLINE LinkReal constant(double value) { return sdk::broadcast<LinkReal>(value); }

/// i^power times the matrix.
TREFOIL_INLINE LinkMatrix turned(LinkMatrix matrix, int power) {
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) matrix[n] = times_i(matrix[n], power);
  return matrix;
}

/// exp(i Q) for a traceless Hermitian Q. Since Q^3 = t Q + det Q, with t = tr Q^2 / 2, Horner's rule needs only the
/// three coefficients of 1, Q and Q^2.
TREFOIL_STAGE LinkMatrix exp_i(const LinkMatrix& q) {
  constexpr int order = 18;
  const LinkMatrix square = times(q, q);
  const LinkReal t = trace(square).re / 2;
  const LinkReal determinant = dot(q, square).re * (1.0 / 3);
  LinkComplex c[3] = {{constant(1), LinkReal{}}, {}, {}};
  TREFOIL_UNROLL
  for (int n = order; n > 0; --n) {
    const LinkReal share = constant(1.0 / n);
    const LinkComplex of_one = share * determinant * times_i(c[2]);
    const LinkComplex of_q = share * times_i(c[0] + t * c[2]);
    c[2] = share * times_i(c[1]);
    c[1] = of_q;
    c[0] = {1 + of_one.re, of_one.im};
  }
  LinkMatrix result = add_product(c[1] * q, c[2], square);
  TREFOIL_UNROLL
  for (int n = 0; n < 9; n += 4) result[n] = result[n] + c[0];
  return result;
}

/// integral_0^1 ds e^-isQ F e^isQ = sum_n (-i ad Q)^n F / (n + 1)!, for Hermitian Q and F.
TREFOIL_INLINE LinkMatrix mean_rotation(const LinkMatrix& q, const LinkMatrix& f) {
  constexpr int order = 22;
  LinkMatrix sum = f;
  TREFOIL_KEEP_LOOP
  for (int n = order; n > 0; --n) {
    const LinkMatrix product = times(q, sum);
    sum = f + constant(1.0 / (n + 1)) * turned(product - dagger(product), 3);
  }
  return sum;
}

/// E^dagger F E
TREFOIL_INLINE LinkMatrix rotated_back(const LinkMatrix& e, const LinkMatrix& f) {
  return times(dagger(e), times(f, e));
}

/// A link from its first two rows. A GPU then never reads the third, which saves a third of the traffic.
TREFOIL_INLINE LinkMatrix from_rows(const LinkMatrix& u) { return complete(sdk::slice<6>(u, 0)); }

/// A B C in SU(3). Only two rows of each product are computed.
TREFOIL_STAGE LinkMatrix staple(const LinkMatrix& a, const LinkMatrix& b, const LinkMatrix& c) {
  return from_rows(multiply(multiply(a, b), c));
}

/// A link of the local lattice, as an item of a launch names it.
struct Link {
  int part, direction;
  sdk::Point<sdk::link_lanes> point;
  sdk::Spot spot;
};

/// What all three kernels know of the links U and of the step.
struct Smearing {
  Smearing(const Lattice& lattice, const BorderedField& u, StoutStep step)
      : surroundings(lattice, u), links(u.field), directions(step.directions), rho(step.rho), scaled_rho(step.rho) {
    // Each staple adds at most sqrt(3) to the norm of X, and an eigenvalue is at most sqrt(2 / 3) of that norm.
    const double per_rho = 2 * (directions - 1) * std::numbers::sqrt2;
    for (; std::abs(scaled_rho) * per_rho > largest_eigenvalue; scaled_rho /= 2) ++halvings;
  }

  TREFOIL_INLINE Link link(sdk::Site<sdk::link_lanes> site, int item) const {
    const int part = item / dimensions;
    const auto point = surroundings.point(site, part);
    return {part, item % dimensions, point, surroundings.spot(point, part)};
  }

  /// The n-th of the planes that the link lies in, from 1 on.
  TREFOIL_INLINE sdk::LinkPlane plane(const sdk::BothParts<9>& field, const Link& at, int n) const {
    const int sum = at.direction + n;
    return {field, at.spot, surroundings.axis(at.point, at.direction),
            surroundings.axis(at.point, sum < directions ? sum : sum - directions)};
  }

  /// The sum C of the staples.
  TREFOIL_INLINE LinkMatrix staples(const Link& at) const {
    auto sum = sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 1; n < directions; ++n) {
      const sdk::LinkPlane p = plane(links, at, n);
      sum = sum +
            staple(from_rows(p.across(0, 0, +1)), from_rows(p.along(0, 1, +1)), dagger(from_rows(p.across(1, 0, +1))));
      sum = sum + staple(dagger(from_rows(p.across(0, -1, +1))), from_rows(p.along(0, -1, +1)),
                         from_rows(p.across(1, -1, +1)));
    }
    return sum;
  }

  /// The Hermitian Q with X = 2^halvings i Q, from C U^dagger.
  TREFOIL_INLINE LinkMatrix generator(const LinkMatrix& plaquettes) const {
    return constant(-scaled_rho / 2) * sdk::force_of(plaquettes);
  }

  sdk::Surroundings surroundings;
  sdk::BothParts<9> links;
  int directions;
  double rho, scaled_rho;
  int halvings = 0;
};

/// V = exp(X) U, in one pass.
struct SmearLinks {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  [[maybe_unused]] static constexpr int gpu_registers = 168;

  Smearing smearing;
  sdk::BothParts<9> v;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const Link at = smearing.link(site, item);
    if (at.direction >= smearing.directions) {
      return v.parts[at.part].store(site, smearing.links.load(at.spot, at.direction), at.direction);
    }
    const LinkMatrix c = smearing.staples(at);
    const LinkMatrix u = smearing.links.load(at.spot, at.direction);
    LinkMatrix rotation = exp_i(smearing.generator(times(c, dagger(u))));
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < smearing.halvings; ++n) rotation = times(rotation, rotation);
    v.parts[at.part].store(site, times(rotation, u), at.direction);
  }
};

/// Stores W, and adds the force of e^-X G e^X - rho U C^dagger Lambda, which comes from the link's own V. The force F
/// on V has G = -i F / 2.
struct PullBackOwnLink {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  Smearing smearing;
  sdk::BothParts<9> force_on_v, force_on_u, w;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const Link at = smearing.link(site, item);
    const LinkMatrix f = force_on_v.parts[at.part].load(site, at.direction);
    if (at.direction >= smearing.directions) {
      w.parts[at.part].store(site, sdk::zero<LinkReal, 9>(), at.direction);
      return force_on_u.add(site, at.part, at.direction, f);
    }
    const LinkMatrix u = smearing.links.load(at.spot, at.direction);
    const LinkMatrix plaquettes = times(smearing.staples(at), dagger(u));
    const LinkMatrix q = smearing.generator(plaquettes);
    LinkMatrix mean = mean_rotation(q, f);
    LinkMatrix rotation = exp_i(q);
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < smearing.halvings; ++n) {  // The integral for 2 X has two halves.
      mean = constant(0.5) * (mean + rotated_back(rotation, mean));
      rotation = times(rotation, rotation);
    }
    const LinkMatrix weight = constant(smearing.rho / 2) * turned(mean, 1);  // -rho Lambda
    w.parts[at.part].store(site, times(weight, u), at.direction);
    force_on_u.add(site, at.part, at.direction,
                   rotated_back(rotation, f) + sdk::force_of(times(dagger(plaquettes), weight)));
  }
};

/// Adds the force of U sum (A' B C + A B' C + A B C'), which comes from the V of the other links of its plaquettes. The
/// sum is over the staples A B C that close them, and a prime puts W in the place of U.
struct PullBackStaples {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  Smearing smearing;
  sdk::BothParts<9> w, force_on_u;

  template <int Side>
  TREFOIL_INLINE static LinkMatrix insertions(const sdk::LinkPlane& u, const sdk::LinkPlane& primed) {
    const LinkMatrix b = u.along(1, Side, -1);
    const LinkMatrix c = u.across(0, Side, -Side);
    const LinkMatrix later = times(primed.along(1, Side, -1), c) + times(b, primed.across(0, Side, -Side));
    return times(primed.across(1, 0, Side), times(b, c)) + times(u.across(1, 0, Side), later);
  }

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const Link at = smearing.link(site, item);
    if (at.direction >= smearing.directions) return;
    auto sum = sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 1; n < smearing.directions; ++n) {
      const sdk::LinkPlane u = smearing.plane(smearing.links, at, n);
      const sdk::LinkPlane primed = smearing.plane(w, at, n);
      sum = sum + insertions<+1>(u, primed);
      sum = sum + insertions<-1>(u, primed);
    }
    force_on_u.add(site, at.part, at.direction, sdk::force_of(times(smearing.links.load(at.spot, at.direction), sum)));
  }
};

class SdkSmearingKernels final : public SmearingKernels {
 public:
  void stout(const Field& v, const Field& u, StoutStep step) const override {
    require_space(v, u.space(), 1);
    const BorderedField bordered = with_border(u, 1);
    run(u, SmearLinks{{u.lattice(), bordered, step}, Links(v)});
  }

  void add_stout_force(const Field& force_on_u, const Field& u, const Field& force_on_v,
                       StoutStep step) const override {
    require_space(force_on_u, u.space(), 1);
    require_space(force_on_v, u.space(), 1);
    const BorderedField bordered = with_border(u, 1);
    const Smearing smearing(u.lattice(), bordered, step);
    const Field w(u.space());
    run(u, PullBackOwnLink{smearing, Links(force_on_v), Links(force_on_u), Links(w)});
    const BorderedField bordered_w = with_border(w, 1);
    run(u, PullBackStaples{smearing, Links(bordered_w.field), Links(force_on_u)});
  }

 private:
  using Links = sdk::BothParts<9>;

  template <class Kernel>
  static void run(const Field& u, const Kernel& kernel) {
    sdk::for_each(u.backend(), {u.lattice().sites_in(0)}, sdk::link_items, kernel);
  }
};

TREFOIL_SERVICE(SmearingKernels::service, SdkSmearingKernels);

}  // namespace
}  // namespace trefoil
