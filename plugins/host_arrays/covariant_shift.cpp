#include "trefoil/service/covariant_shift.hpp"

#include "trefoil/core/plugin.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/link_paths.hpp"

namespace trefoil {
namespace {

/// out(x) = phase U(x, x + step d) in(x + step d). An item is a colour vector.
struct ShiftColourVector {
  static constexpr int lanes = sdk::LinkPaths::lanes;
  static constexpr bool items_share_data = true;
  using R = sdk::Simd<double, lanes>;

  sdk::LinkPaths paths;
  sdk::Geometry bordered;
  sdk::View<sdk::Double, 1> in[2];
  sdk::View<sdk::Double, 1> out;
  int part;
  int direction;
  int step;
  sdk::Cx<double> phase;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int vector) const {
    auto cursor = paths.start(site, part);
    const auto link = paths.walk(cursor, direction, step);
    sdk::Vec<R, 3> psi;
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) psi[c] = in[cursor.part].load(bordered.place(cursor.point), 3 * vector + c)[0];
    psi = sdk::Cx<R>{sdk::broadcast<R>(phase.re), sdk::broadcast<R>(phase.im)} * rotate(link, psi);
    TREFOIL_UNROLL
    for (int c = 0; c < 3; ++c) {
      sdk::Vec<R, 1> number;
      number[0] = psi[c];
      out.store(site, number, 3 * vector + c);
    }
  }
};

class SdkCovariantShift final : public CovariantShift {
 public:
  void apply(const Field& out, const Field& in, const Field& links, int direction, int step,
             Complex phase) const override {
    const BorderedField u = with_border(links, 1);
    const BorderedField psi = with_border(in, 1);
    for (int part = 0; part < 2; ++part) {
      const ShiftColourVector kernel{sdk::LinkPaths(links, u),
                                     sdk::Geometry(psi.field.lattice()),
                                     {sdk::view<sdk::Double, 1>(psi.field, 0), sdk::view<sdk::Double, 1>(psi.field, 1)},
                                     sdk::view<sdk::Double, 1>(out, part),
                                     part,
                                     direction,
                                     step,
                                     {phase.real(), phase.imag()}};
      sdk::for_each(out.backend(), {out.lattice().sites_in(part)}, out.space().components / 3, kernel);
    }
  }
};

TREFOIL_SERVICE(CovariantShift::service, SdkCovariantShift);

}  // namespace
}  // namespace trefoil
