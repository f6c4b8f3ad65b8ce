// Gauge fixing by overrelaxation. The formulas are in service/gauge_fixing.hpp.
#include "exponential.hpp"
#include "staples.hpp"
#include "su2.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/service/gauge_fixing.hpp"

namespace trefoil {
namespace {

/// The bordered U and g, which have one depth.
struct TransformedLinks {
  TransformedLinks(const Lattice& lattice, const BorderedField& u, const BorderedField& rotations, int directions)
      : around(lattice, u, directions), rows_of_g(rotations.field) {}

  TREFOIL_INLINE LinkMatrix g(sdk::Spot spot) const { return complete(rows_of_g.load(spot, 0)); }

  /// U_d(x) g(x + d)^dagger for a step of +1, and U_d(x - d)^dagger g(x - d)^dagger for -1.
  TREFOIL_INLINE LinkMatrix hop(const Link& at, int d, int step) const {
    const sdk::Spot next = around.surroundings.axis(at.point, d).move(at.spot, step);
    return times(oriented(around.links.load(step > 0 ? at.spot : next, d), step), dagger(g(next)));
  }

  TREFOIL_INLINE LinkMatrix k(const Link& at) const {
    auto sum = sdk::zero<LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int d = 0; d < around.directions; ++d) sum = sum + hop(at, d, +1) + hop(at, d, -1);
    return times(g(at.spot), sum);
  }

  Neighbourhood around;
  sdk::BothParts<6> rows_of_g;
};

/// Updates g on the sites of one part.
struct RelaxSites {
  static constexpr int lanes = sdk::link_lanes;
  [[maybe_unused]] static constexpr int gpu_registers = 168;

  TransformedLinks links;
  sdk::View<sdk::Double, 3> rows_of_g;
  int part;
  double omega;

  TREFOIL_INLINE void operator()(LinkSite site, int /*item*/) const {
    const Link at = links.around.link(site, part * dimensions);
    LinkMatrix k = links.k(at);
    LinkMatrix g = links.g(at.spot);
    TREFOIL_UNROLL
    for (int subgroup = 0; subgroup < 3; ++subgroup) {
      const int i = subgroup / 2;
      const int j = subgroup == 0 ? 1 : 2;
      Su2<LinkReal> r{conj(k[4 * i]) + k[4 * j], conj(k[3 * j + i]) - k[3 * i + j]};
      r.a.re += tiny;  // r = 1 where K has no part in this subgroup
      r = normalised(r);
      r = {constant(omega) * r.a, constant(omega) * r.b};
      r.a.re += 1 - omega;
      r = normalised(r);
      rotate_rows(k, r, i, j);
      rotate_rows(g, r, i, j);
    }
    g = from_rounded_rows(g);
    TREFOIL_UNROLL
    for (int row = 0; row < 3; ++row) rows_of_g.store(at.site, row_of(g, row), row);
  }
};

/// Re tr K + i tr [TA(K)^dagger TA(K)]. An item is a parity.
struct ConditionSums {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  TransformedLinks links;

  TREFOIL_INLINE sdk::Term<lanes> operator()(LinkSite site, int part) const {
    const LinkMatrix k = links.k(links.around.link(site, part * dimensions));
    const Generator divergence = generator_of(k);
    return {trace(k).re, trace_of_product(divergence, divergence)};
  }
};

struct TransformLinks {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  TransformedLinks links;
  Links v;

  TREFOIL_INLINE void operator()(LinkSite site, int item) const {
    const Link at = links.around.link(site, item);
    at.store(v, times(links.g(at.spot), links.hop(at, at.direction, +1)));
  }
};

class SdkGaugeFixingKernels final : public GaugeFixingKernels {
 public:
  void relax(const Field& g, const Field& u, FixingSweeps sweeps) const override {
    const BorderedField bordered_u = with_border(u, 1);
    for (int n = 0; n < 2 * sweeps.count; ++n) {
      const BorderedField bordered_g = with_border(g, 1);
      const RelaxSites kernel{{u.lattice(), bordered_u, bordered_g, sweeps.directions},
                              sdk::view<sdk::Double, 3>(g, n % 2),
                              n % 2,
                              sweeps.omega};
      sdk::for_each(u.backend(), {u.lattice().sites_in(0)}, 1, kernel);
    }
  }

  GaugeCondition condition(const Field& g, const Field& u, int directions) const override {
    const Lattice& lattice = u.lattice();
    const BorderedField bordered_u = with_border(u, 1);
    const BorderedField bordered_g = with_border(g, 1);
    const sdk::Sum<ConditionSums::lanes> sum(u.space().with(Sites::even), 1, 2);
    sdk::for_each(u.backend(), {lattice.sites_in(0)}, 2, ConditionSums{{lattice, bordered_u, bordered_g, directions}},
                  sum.partials(0));
    const Scalars total = sum.finish();
    total.sum_over(lattice.communicator());
    const Complex mean = total.read().front() / (3 * static_cast<double>(volume(lattice.global())));
    return {mean.real() / (2 * directions), mean.imag()};
  }

  void transform(const Field& v, const Field& g, const Field& u) const override {
    require_space(v, u.space(), 1);
    const BorderedField bordered_u = with_border(u, 1);
    const BorderedField bordered_g = with_border(g, 1);
    for_each_link(u, TransformLinks{{u.lattice(), bordered_u, bordered_g, dimensions}, Links(v)});
  }
};

TREFOIL_SERVICE(GaugeFixingKernels::service, SdkGaugeFixingKernels);

}  // namespace
}  // namespace trefoil
