#include "host_field.hpp"
#include "link_update.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil::reference {
namespace {

class TextbookGaugeKernels final : public GaugeKernels {
 public:
  double plaquette(const Field& links) const override {
    const Lattice& lattice = links.lattice();
    const HostField u(links);
    long double sum = 0;
    for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
      const Coordinate x = coordinate_at(n, lattice.local());
      for (int d = 0; d < dimensions; ++d) {
        for (int e = d + 1; e < dimensions; ++e) {
          const Link one_way = u.link(x, d) * u.link(shifted(x, d, 1), e);
          const Link other_way = u.link(x, e) * u.link(shifted(x, e, 1), d);
          sum += (one_way * other_way.adjoint()).trace().real() / 3;
        }
      }
    }
    auto mean = static_cast<double>(sum / (6 * static_cast<long double>(volume(lattice.global()))));
    lattice.communicator().sum({&mean, 1});
    return mean;
  }

  void update(const Field& links, const LinkUpdate& update) const override { update_links(links, update); }

  void project_to_su3(const Field& links) const override {
    std::vector<Complex> values = download(links);
    for (std::size_t first = 0; first < values.size(); first += 9) {
      Eigen::Map<Link> u(&values[first]);
      u = orthonormalised(u);
    }
    upload(links, values);
  }
};

TREFOIL_SERVICE(GaugeKernels::service, TextbookGaugeKernels);

}  // namespace
}  // namespace trefoil::reference
