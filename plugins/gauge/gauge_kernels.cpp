#include "heatbath_kernel.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/sdk/launch.hpp"
#include "trefoil/sdk/link_paths.hpp"

namespace trefoil {
namespace {

constexpr int lanes = sdk::LinkPaths::lanes;
using R = sdk::Simd<double, lanes>;

/// sum_(d<e) tr U_d(x) U_e(x + d) U_d(x + e)^dagger U_e(x)^dagger
///
/// An item is a parity, so that one pass over the memory serves both.
struct Plaquettes {
  static constexpr int lanes = trefoil::lanes;
  static constexpr bool items_share_data = true;

  sdk::LinkPaths paths;

  /// U_d(x) U_e(x + d)
  TREFOIL_INLINE sdk::LinkPaths::Matrix corner(sdk::LinkPaths::Cursor cursor, int d, int e) const {
    const auto first = paths.walk(cursor, d, +1);
    return multiply(first, paths.walk(cursor, e, +1));
  }

  TREFOIL_INLINE sdk::Term<lanes> operator()(sdk::Site<lanes> site, int part) const {
    const auto start = paths.start(site, part);
    sdk::Term<lanes> sum{};
    for (int d = 0; d < dimensions; ++d) {
      for (int e = d + 1; e < dimensions; ++e) sum = sum + dot(corner(start, e, d), corner(start, d, e));
    }
    return sum;
  }
};

/// For the rows a, b, c of a link: a /= |a|, then b -= a (a^dagger b) and b /= |b|, and c = (a x b)^*.
struct ProjectToSu3 {
  static constexpr int lanes = trefoil::lanes;
  using Row = sdk::Vec<R, 3>;

  sdk::View<sdk::Double, 9> links;

  TREFOIL_INLINE static Row normalised(const Row& row) {
    return sdk::reciprocal(sdk::square_root(norm2(row).re)) * row;
  }

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int direction) const {
    const auto link = links.load(site, direction);
    const Row first = normalised(sdk::slice<3>(link, 0));
    Row second = sdk::slice<3>(link, 3);
    // Twice, because one pass leaves an error that grows as the rows approach each other.
    for (int pass = 0; pass < 2; ++pass) second = add_product(second, -dot(first, second), first);
    links.store(site, complete(concatenate(first, normalised(second))), direction);
  }
};

class SdkGaugeKernels final : public GaugeKernels {
 public:
  double plaquette(const Field& links) const override {
    const Lattice& lattice = links.lattice();
    const BorderedField bordered = with_border(links, 1);
    const sdk::Sum<lanes> sum(links.space().with(Sites::even), 1, 2);
    sdk::for_each(links.backend(), {lattice.sites_in(0)}, 2, Plaquettes{{links, bordered}}, sum.partials(0));
    const Scalars total = sum.finish();
    total.sum_over(lattice.communicator());
    return total.read_real().front() / (18 * static_cast<double>(volume(lattice.global())));
  }

  void update(const Field& links, const LinkUpdate& update) const override {
    const int part = static_cast<int>(update.parity);
    const BorderedField bordered = with_border(links, 1);
    const UpdateLinks kernel{
        {links, bordered}, sdk::Geometry(links.lattice()), sdk::view<sdk::Double, 9>(links, part), update};
    sdk::for_each(links.backend(), {links.lattice().sites_in(part)}, 1, kernel);
  }

  void project_to_su3(const Field& links) const override {
    for (int part = 0; part < 2; ++part) {
      sdk::for_each(links.backend(), {links.lattice().sites_in(part)}, dimensions,
                    ProjectToSu3{sdk::view<sdk::Double, 9>(links, part)});
    }
  }
};

TREFOIL_SERVICE(GaugeKernels::service, SdkGaugeKernels);

}  // namespace
}  // namespace trefoil
