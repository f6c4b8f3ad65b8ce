#include "path_sums.hpp"

#include <Eigen/SVD>

#include "forces.hpp"

namespace trefoil::reference {
namespace {

/// What the link U_d(x) gets as the step n of a path that is P U Q or P U^dagger Q.
Link share_of_step(const HostField& u, const HostField& g, int direction, const std::vector<Step>& steps, std::size_t n,
                   const Coordinate& x) {
  const Step step = steps[n];
  Coordinate start = step.sign > 0 ? x : shifted(x, step.direction, 1);
  Coordinate end = shifted(start, step.direction, step.sign);
  Link p_dagger = Link::Identity();
  Link q = Link::Identity();
  for (std::size_t k = n; k-- > 0;) p_dagger *= walk(u, start, {steps[k].direction, -steps[k].sign});
  for (std::size_t k = n + 1; k < steps.size(); ++k) q *= walk(u, end, steps[k]);
  const Link share = p_dagger * g.link(start, direction) * q.adjoint();
  return step.sign > 0 ? share : share.adjoint();
}

/// V = W E diag(s) E^dagger
struct Singular {
  explicit Singular(const Link& v) {
    const Eigen::JacobiSVD<Eigen::Matrix3cd> svd(v, Eigen::ComputeFullU | Eigen::ComputeFullV);
    if (svd.info() != Eigen::Success) return;
    e = svd.matrixV();
    s = svd.singularValues();
    w = svd.matrixU() * e.adjoint();
  }

  Link e = Link::Constant(std::nan(""));
  Link w = e;
  Eigen::Vector3d s = Eigen::Vector3d::Ones();
};

}  // namespace

Field PathSum::of(const Field& links) const {
  const HostField u(links, depth);
  Field sum(links.space());
  set_each_link(sum, [&](const Coordinate& x, int d) {
    Link total = Link::Zero();
    for (const auto& [weight, steps] : paths[d]) total += weight * u.product(x, steps);
    return total;
  });
  return sum;
}

void PathSum::pull_back(const Field& on_links, const Field& on_sum, const Field& links) const {
  const HostField u(links, depth);
  const HostField g(on_sum, depth);
  const HostField before(on_links);
  set_each_link(on_links, [&](const Coordinate& x, int d) {
    Link total = before.link(x, d);
    for (int direction = 0; direction < dimensions; ++direction) {
      for (const auto& [weight, steps] : paths[direction]) {
        for (std::size_t n = 0; n < steps.size(); ++n) {
          if (steps[n].direction == d) total += weight * share_of_step(u, g, direction, steps, n, x);
        }
      }
    }
    return total;
  });
}

Field unitary_part(const Field& v) {
  const HostField links(v);
  Field w(v.space());
  set_each_link(w, [&](const Coordinate& x, int d) { return Singular(links.link(x, d)).w; });
  return w;
}

/// In the basis E, the entry i, j of W^dagger dW is that of W^dagger dV - dV^dagger W over s_i + s_j.
Field through_unitary_part(const Field& on_w, const Field& v) {
  const HostField links(v);
  const HostField g(on_w);
  Field on_v(v.space());
  set_each_link(on_v, [&](const Coordinate& x, int d) -> Link {
    const auto [e, w, s] = Singular(links.link(x, d));
    const Link turned = e.adjoint() * w.adjoint() * g.link(x, d) * e;
    Link z = turned - turned.adjoint();
    for (int n = 0; n < 9; ++n) z(n / 3, n % 3) /= s[n / 3] + s[n % 3];
    return w * e * z * e.adjoint();
  });
  return on_v;
}

}  // namespace trefoil::reference
