// Gauge fixing, with each transformed link written out.
#include "trefoil/service/gauge_fixing.hpp"

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

Link transformed(const HostField& g, const HostField& u, const Coordinate& x, int d) {
  return g.link(x, 0) * u.link(x, d) * g.link(shifted(x, d, 1), 0).adjoint();
}

/// 1 + omega (r - 1), normalised, for the r in the subgroup of the rows i and j that has the largest Re tr r K.
Link overrelaxed(const Link& k, int i, int j, double omega) {
  const Complex imaginary(0, 1);
  std::array<Eigen::Matrix2cd, 4> basis;  // 1 and i sigma
  basis[0] << 1, 0, 0, 1;
  basis[1] << 0, imaginary, imaginary, 0;
  basis[2] << 0, 1, -1, 0;
  basis[3] << imaginary, 0, 0, -imaginary;
  const std::array<int, 2> rows{i, j};
  const Eigen::Matrix2cd block = k(rows, rows);
  Eigen::Vector4d r;
  for (int n = 0; n < 4; ++n) r[n] = (basis[n] * block).trace().real();
  if (r.norm() == 0) return Link::Identity();
  r = (omega * r.normalized() + (1 - omega) * Eigen::Vector4d::UnitX()).normalized();
  Link result = Link::Identity();
  result(rows, rows) = r[0] * basis[0] + r[1] * basis[1] + r[2] * basis[2] + r[3] * basis[3];
  return result;
}

Link relaxed(const HostField& g, const HostField& u, const Coordinate& x, FixingSweeps sweeps) {
  Link k = Link::Zero();
  for (int d = 0; d < sweeps.directions; ++d) {
    k += transformed(g, u, x, d) + transformed(g, u, shifted(x, d, -1), d).adjoint();
  }
  Link rotation = Link::Identity();
  for (const auto& [i, j] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
    rotation = overrelaxed(rotation * k, i, j, sweeps.omega) * rotation;
  }
  return orthonormalised(rotation * g.link(x, 0));  // Rounding would add up over the sweeps.
}

class TextbookGaugeFixingKernels final : public GaugeFixingKernels {
 public:
  void relax(const Field& rotations, const Field& links, FixingSweeps sweeps) const override {
    const HostField u(links);
    for (int n = 0; n < 2 * sweeps.count; ++n) {
      const HostField g(rotations);
      set_each_link(rotations, [&](const Coordinate& x, int /*matrix*/) -> Link {
        return links.lattice().part_of(x) == n % 2 ? relaxed(g, u, x, sweeps) : g.link(x, 0);
      });
    }
  }

  GaugeCondition condition(const Field& rotations, const Field& links, int directions) const override {
    const Lattice& lattice = links.lattice();
    const HostField u(links);
    const HostField g(rotations);
    std::array<double, 2> sums{};
    for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
      const Coordinate x = coordinate_at(n, lattice.local());
      Link divergence = Link::Zero();
      for (int d = 0; d < directions; ++d) {
        sums[0] += transformed(g, u, x, d).trace().real() / directions;
        divergence += traceless_anti_hermitian(transformed(g, u, x, d)) -
                      traceless_anti_hermitian(transformed(g, u, shifted(x, d, -1), d));
      }
      sums[1] += divergence.squaredNorm();
    }
    lattice.communicator().sum(sums);
    const double count = 3 * static_cast<double>(volume(lattice.global()));
    return {sums[0] / count, sums[1] / count};
  }

  void transform(const Field& v, const Field& rotations, const Field& links) const override {
    const HostField u(links);
    const HostField g(rotations);
    set_each_link(v, [&](const Coordinate& x, int d) { return transformed(g, u, x, d); });
  }
};

TREFOIL_SERVICE(GaugeFixingKernels::service, TextbookGaugeFixingKernels);

}  // namespace
}  // namespace trefoil::reference
