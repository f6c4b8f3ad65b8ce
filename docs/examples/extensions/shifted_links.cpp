// The links of the next site along e, transported back:
//
//   V_d(x) = U_e(x) U_d(x + e) U_e(x + d)^dagger
//
// A force F on V moves each of these three links, so the force on U_d(x) is
//
//   U_e(x - e)^dagger F_d(x - e) U_e(x - e),
//
// and for d = e also sum_n F_n(x) - V_n(x - n)^dagger F_n(x - n) V_n(x - n).
#include "trefoil/core/plugin.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/link_forces.hpp"

namespace {

using namespace trefoil;
using sdk::LinkMatrix;
using sdk::times;
using Links = sdk::BothParts<9>;

/// An item is one link. The fields that it reads have borders, and the one that it writes has none.
struct Shift {
  static constexpr int lanes = sdk::link_lanes;

  sdk::Surroundings around;
  Links u, v;
  int e;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const auto point = around.point(site, part);
    const sdk::Spot x = around.spot(point, part);
    const LinkMatrix up = times(u.load(x, e), u.load(around.axis(point, e).move(x, +1), d));
    v.parts[part].store(site, times(up, dagger(u.load(around.axis(point, d).move(x, +1), e))), d);
  }
};

/// Each link gathers its own force, so no two items write to the same place.
struct PullBack {
  static constexpr int lanes = sdk::link_lanes;

  sdk::Surroundings around;
  Links u, v, force_on_v, force_on_u;
  int e;

  TREFOIL_INLINE static LinkMatrix transported(const LinkMatrix& link, const LinkMatrix& force) {
    return times(dagger(link), times(force, link));
  }

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const auto point = around.point(site, part);
    const sdk::Spot x = around.spot(point, part);
    const sdk::Spot below = around.axis(point, e).move(x, -1);
    LinkMatrix sum = transported(u.load(below, e), force_on_v.load(below, d));
    for (int n = 0; d == e && n < dimensions; ++n) {
      const sdk::Spot behind = around.axis(point, n).move(x, -1);
      sum = sum + force_on_v.load(x, n) - transported(v.load(behind, n), force_on_v.load(behind, n));
    }
    force_on_u.add(site, part, d, sum);
  }
};

template <class Kernel>
void for_each_link(const Field& links, const Kernel& kernel) {
  sdk::for_each(links.backend(), {links.lattice().sites_in(0)}, sdk::link_items, kernel);
}

class ShiftedLinks final : public DerivedGaugeField, public ForcePullBack {
 public:
  explicit ShiftedLinks(const Config& config) : DerivedGaugeField(config), e_(config.get<int>("direction")) {}

  std::size_t derive_workspace() const override { return border_bytes(link_space(), 1); }
  std::size_t pull_back_workspace() const override { return 3 * border_bytes(link_space(), 1); }

  void pull_back(const Field& force_on_u, const Field& force_on_v) const override {
    const BorderedField u = with_border(parent().links(), 1);
    const BorderedField v = with_border(links(), 1);
    const BorderedField f = with_border(force_on_v, 1);
    const sdk::Surroundings around(force_on_u.lattice(), u);
    for_each_link(force_on_u, PullBack{around, Links(u.field), Links(v.field), Links(f.field), Links(force_on_u), e_});
  }

 private:
  void derive(const Field& v, const Field& u) const override {
    const BorderedField bordered = with_border(u, 1);
    for_each_link(v, Shift{{u.lattice(), bordered}, Links(bordered.field), Links(v), e_});
  }

  int e_;
};

TREFOIL_NODE("shifted_links", ShiftedLinks);

}  // namespace
