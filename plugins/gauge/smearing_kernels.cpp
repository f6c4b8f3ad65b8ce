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
#include "exponential.hpp"
#include "kept_plan.hpp"
#include "rotation.hpp"
#include "staples.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/service/smearing.hpp"

namespace trefoil {
namespace {

/// i^power times the matrix.
TREFOIL_INLINE LinkMatrix turned(LinkMatrix matrix, int power) {
  TREFOIL_UNROLL
  for (int n = 0; n < 9; ++n) matrix[n] = times_i(matrix[n], power);
  return matrix;
}

/// integral_0^1 ds e^-isQ F e^isQ = sum_n (-i ad Q)^n F / (n + 1)!, for a small Q and a Hermitian F.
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

/// Stores W, and adds the force of e^-X G e^X - rho U C^dagger Lambda, which comes from the link's own V. The force F
/// on V has G = -i F / 2.
template <class Reader>
struct PullBackOwnLink {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  NeighbourhoodOf<Reader> around;
  double rho;
  Halvings halvings;
  Links force_on_v, force_on_u, w;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const Link at = around.link(site, item);
    const LinkMatrix f = at.load(force_on_v);
    if (!around.takes_part(at)) {
      at.store(w, sdk::zero<LinkReal, 9>());
      return force_on_u.add(at.site, at.part, at.direction, f);
    }
    const LinkMatrix u = around.value(at);
    const LinkMatrix plaquettes = times(around.staples(at), dagger(u));
    const Generator q = constant(halvings.scale * rho) * generator_of(plaquettes);
    LinkMatrix mean = mean_rotation(matrix_of(q), f);
    LinkMatrix rotation = exp_i(q);
    TREFOIL_KEEP_LOOP
    for (int n = 0; n < halvings.count; ++n) {  // The integral for 2 X has two halves.
      mean = constant(0.5) * (mean + rotated_back(rotation, mean));
      rotation = times(rotation, rotation);
    }
    const LinkMatrix weight = constant(rho / 2) * turned(mean, 1);  // -rho Lambda
    at.store(w, times(weight, u));
    force_on_u.add(at.site, at.part, at.direction,
                   rotated_back(rotation, f) + sdk::force_of(times(dagger(plaquettes), weight)));
  }
};

/// Adds the force of U sum (A' B C + A B' C + A B C'), which comes from the V of the other links of its plaquettes. The
/// sum is over the staples A B C that close them, and a prime puts W in the place of U.
template <class Reader>
struct PullBackStaples {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;
  using Plane = sdk::PlaneOf<Reader>;

  NeighbourhoodOf<Reader> around;
  Reader w;
  Links force_on_u;

  template <int Side>
  TREFOIL_INLINE static LinkMatrix insertions(const Plane& u, const Plane& primed) {
    const LinkMatrix b = u.along(1, Side, -1);
    const LinkMatrix c = u.across(0, Side, -Side);
    const LinkMatrix later = settled(times(primed.along(1, Side, -1), c) + times(b, primed.across(0, Side, -Side)));
    return times(primed.across(1, 0, Side), times(b, c)) + times(u.across(1, 0, Side), later);
  }

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const Link at = around.link(site, item);
    if (!around.takes_part(at)) return;
    auto sum = sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 1; n < dimensions; ++n) {
      if (!around.takes_part(at, n)) continue;
      const Plane u = around.plane(around.links, at, n);
      const Plane primed = around.plane(w, at, n);
      sum = settled(sum + insertions<+1>(u, primed));
      sum = settled(sum + insertions<-1>(u, primed));
    }
    force_on_u.add(at.site, at.part, at.direction, sdk::force_of(times(around.value(at), sum)));
  }
};

class SdkSmearingKernels final : public SmearingKernels {
 public:
  void stout(const Field& v, const Field& u, StoutStep step) const override {
    rotate_links(v, u, {{0, step.directions}, step.rho, step.rho});
  }

  void add_stout_force(const Field& force_on_u, const Field& u, const Field& force_on_v,
                       StoutStep step) const override {
    require_space(force_on_u, u.space(), 1);
    require_space(force_on_v, u.space(), 1);
    const Halvings halvings(2 * (step.directions - 1) * step.rho);
    const Field w(u.space());
    sdk::ShellSweep first(plan_.of(u.space(), 1));
    const sdk::Shelled<9> links = first.send<9>(u, Reach::planes);
    first.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
      const PullBackOwnLink<sdk::ShellReader<9, Halos>> kernel{
          {around.surroundings, around.read(links), step.directions},
          step.rho,
          halvings,
          Links(force_on_v),
          Links(force_on_u),
          Links(w)};
      sdk::for_each(u.backend(), range, sdk::link_items, kernel);
    });
    sdk::ShellSweep second(plan_.of(u.space(), 1));
    const sdk::Shelled<9> weighted = second.send<9>(w, Reach::planes);
    second.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
      const PullBackStaples<sdk::ShellReader<9, Halos>> kernel{
          {around.surroundings, around.read(links), step.directions}, around.read(weighted), Links(force_on_u)};
      sdk::for_each(u.backend(), range, sdk::link_items, kernel);
    });
  }

 private:
  KeptPlan plan_;
};

TREFOIL_SERVICE(SmearingKernels::service, SdkSmearingKernels);

}  // namespace
}  // namespace trefoil
