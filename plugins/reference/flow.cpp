// The gradient flow, with every loop walked link by link, and Eigen's exponential.
#include "trefoil/service/flow.hpp"

#include <Eigen/Eigenvalues>

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil::reference {
namespace {

/// One matrix for each local link.
using Exponents = std::vector<Link>;

std::size_t link_number(const Field& field, const Coordinate& x, int d) {
  return dimensions * lexicographic(x, field.lattice().local()) + d;
}

/// h Z(U)
Exponents gradient(const Field& links, double h, FlowAction action) {
  const HostField u(links, action.depth());
  Exponents z;
  for (std::int64_t n = 0; n < dimensions * volume(links.lattice().local()); ++n) {
    const Coordinate x = coordinate_at(n / dimensions, links.lattice().local());
    const int d = static_cast<int>(n % dimensions);
    const bool doubled =
        action.open && on_boundary(links.lattice(), links.lattice().origin()[time_direction] + x[time_direction]);
    Link staples = Link::Zero();
    for (int e = 0; d < action.directions && e < action.directions; ++e) {
      if (e == d) continue;
      for (const int side : {+1, -1}) {
        const Step on{d, +1};
        const Step back{d, -1};
        const Step out{e, side};
        const Step in{e, -side};
        staples += (e == time_direction && doubled ? 2 : 1 - 8 * action.c1) * u.product(x, {out, on, in});
        if (action.c1 == 0) continue;
        staples += action.c1 * (u.product(x, {out, out, on, in, in}) + u.product(x, {out, on, on, in, back}) +
                                u.product(x, {back, out, on, on, in}));
      }
    }
    z.emplace_back(h * traceless_anti_hermitian(staples * u.link(x, d).adjoint()));
  }
  return z;
}

/// V = exp(sum_i weights[i] z[i]) U
void rotate(const Field& v, const Field& links, const std::vector<Exponents>& z, const std::vector<double>& weights) {
  const HostField u(links);
  set_each_link(v, [&](const Coordinate& x, int d) -> Link {
    Link sum = Link::Zero();
    for (std::size_t i = 0; i < weights.size(); ++i) sum += weights[i] * z[i][link_number(v, x, d)];
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3cd> eigen(Complex(0, -1) * sum);
    const Eigen::Vector3cd phases = (Complex(0, 1) * eigen.eigenvalues()).array().exp();
    return eigen.eigenvectors() * phases.asDiagonal() * eigen.eigenvectors().adjoint() * u.link(x, d);
  });
}

/// Returns the Z_i.
std::vector<Exponents> runge_kutta(const Field& w, const Field& u, double h, FlowAction action) {
  std::vector<Exponents> z{gradient(u, h, action)};
  rotate(w, u, z, {1.0 / 4});
  z.push_back(gradient(w, h, action));
  rotate(w, w, z, {-17.0 / 36, 8.0 / 9});
  z.push_back(gradient(w, h, action));
  rotate(w, w, z, {17.0 / 36, -8.0 / 9, 3.0 / 4});
  return z;
}

class TextbookFlowKernels final : public FlowKernels {
 public:
  void step(const Field& v, const Field& /*spare*/, const Field& u, double h, FlowAction action) const override {
    runge_kutta(v, u, h, action);
  }

  void step_with_error(const Field& v, const Field& error, const Field& u, double h, FlowAction action) const override {
    rotate(error, u, runge_kutta(v, u, h, action), {-1, 2});
    axpby(1.0, v, -1.0, error);
  }
};

TREFOIL_SERVICE(FlowKernels::service, TextbookFlowKernels);

}  // namespace
}  // namespace trefoil::reference
