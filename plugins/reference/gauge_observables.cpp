// The clover's energy and charge, and the Polyakov loop, from their definitions.
#include "trefoil/service/gauge_observables.hpp"

#include <numbers>

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

Link field_strength(const HostField& u, const Coordinate& x, int d, int e) {
  Link leaves = Link::Zero();
  std::vector<Step> square{{d, +1}, {e, +1}, {d, -1}, {e, -1}};
  for (int leaf = 0; leaf < 4; ++leaf) {
    leaves += u.product(x, square);
    std::rotate(square.begin(), square.begin() + 1, square.end());
  }
  return traceless_anti_hermitian(leaves) / 4;
}

class TextbookGaugeObservables final : public GaugeObservables {
 public:
  CloverSums clover_sums(const Field& links) const override {
    const Lattice& lattice = links.lattice();
    const HostField u(links);
    const std::vector<double> zeros(lattice.global()[time_direction]);
    CloverSums sums{zeros, zeros, zeros, zeros, zeros};
    for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
      const Coordinate x = coordinate_at(n, lattice.local());
      const int t = lattice.origin()[time_direction] + x[time_direction];
      Link f[dimensions][dimensions];
      for (int d = 0; d < dimensions; ++d) {
        for (int e = d + 1; e < dimensions; ++e) {
          f[d][e] = field_strength(u, x, d, e);
          const double energy = -(f[d][e] * f[d][e]).trace().real();
          const double plaquette = u.product(x, {{d, +1}, {e, +1}, {d, -1}, {e, -1}}).trace().real() / 3;
          sums.energy[t] += energy;
          sums.plaquette[t] += plaquette / 6;
          if (e == time_direction) continue;
          sums.spatial_energy[t] += energy;
          sums.spatial_plaquette[t] += plaquette / 3;
        }
      }
      const Link dual_product = f[0][1] * f[2][3] - f[0][2] * f[1][3] + f[1][2] * f[0][3];
      sums.charge[t] += dual_product.trace().real() / (4 * std::numbers::pi * std::numbers::pi);
    }
    for (std::vector<double>* slices :
         {&sums.plaquette, &sums.energy, &sums.charge, &sums.spatial_plaquette, &sums.spatial_energy}) {
      lattice.communicator().sum(*slices);
    }
    return sums;
  }

  /// P(x) = U_d(x) P(x + d), once for each site of a line, leaves the loop that starts at x.
  Complex polyakov_loop(const Field& links, int d) const override {
    const Lattice& lattice = links.lattice();
    const HostField u(links);
    const Field lines({links.space().backend, links.space().lattice, 9});
    set_each_link(lines, [](const Coordinate& /*x*/, int /*n*/) -> Link { return Link::Identity(); });
    for (int length = 0; length < lattice.global()[d]; ++length) {
      const HostField p(lines);
      set_each_link(lines,
                    [&](const Coordinate& x, int /*n*/) -> Link { return u.link(x, d) * p.link(shifted(x, d, 1), 0); });
    }
    const HostField p(lines);
    Complex sum = 0;
    for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
      sum += p.link(coordinate_at(n, lattice.local()), 0).trace();
    }
    lattice.communicator().sum({reinterpret_cast<double*>(&sum), 2});
    return sum / (3 * static_cast<double>(volume(lattice.global())));
  }
};

TREFOIL_SERVICE(GaugeObservables::service, TextbookGaugeObservables);

}  // namespace
}  // namespace trefoil::reference
