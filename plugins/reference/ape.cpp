// APE and HYP smearing, with a singular value decomposition of each link.
#include "trefoil/service/ape.hpp"

#include <Eigen/LU>
#include <Eigen/SVD>
#include <bitset>
#include <map>
#include <numbers>

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

/// For M = A diag(s) B^dagger, W = A diag(e^-i theta) B^dagger has the largest sum of s_k cos theta_k for which the
/// angles add up to arg det M. Then all s_k sin theta_k are equal, and only the last angle can be obtuse.
Link largest_overlap(const Link& m) {
  const Eigen::JacobiSVD<Eigen::Matrix3cd, Eigen::NoQRPreconditioner> svd(m, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Eigen::Vector3d s = svd.singularValues();
  const double total = std::arg(svd.matrixU().determinant() * std::conj(svd.matrixV().determinant()));
  const auto angles = [&](double last) {
    return Eigen::Vector3d(std::asin(s[2] / s[0] * std::sin(last)), std::asin(s[2] / s[1] * std::sin(last)), last);
  };
  double low = 0;
  double high = std::numbers::pi;
  for (int halving = 0; halving < 56; ++halving) {
    const double middle = (low + high) / 2;
    (angles(middle).sum() < std::abs(total) ? low : high) = middle;
  }
  const Eigen::Vector3cd phases = (Complex(0, -1) * angles(std::copysign(low, total))).array().exp();
  return svd.matrixU() * phases.asDiagonal() * svd.matrixV().adjoint();
}

using Directions = std::bitset<dimensions>;

Directions beyond(int directions) { return {directions < dimensions ? 1U << time_direction : 0U}; }

/// P[(1 - alpha) U + alpha (the mean staple)], without the planes in `left_out`. The staples in the plane of d and e
/// take their links along d from `material(e)`, and those along e from `material(d)`.
void smear_without(const Field& v, const HostField& u, double alpha, Directions left_out,
                   const std::function<const HostField&(int)>& material) {
  set_each_link(v, [&](const Coordinate& x, int d) -> Link {
    if (left_out[d]) return u.link(x, d);
    Link sum = Link::Zero();
    for (int e = 0; e < dimensions; ++e) {
      if (e == d || left_out[e]) continue;
      const HostField& middle = material(e);
      const HostField& legs = material(d);
      const Coordinate below = shifted(x, e, -1);
      sum += legs.link(x, e) * middle.link(shifted(x, e, 1), d) * legs.link(shifted(x, d, 1), e).adjoint();
      sum += legs.link(below, e).adjoint() * middle.link(below, d) * legs.link(shifted(below, d, 1), e);
    }
    const double staples = 2.0 * (dimensions - 1 - static_cast<int>(left_out.count()));
    return largest_overlap((1 - alpha) * u.link(x, d) + alpha / staples * sum);
  });
}

/// The links V^S of one step, each made when it is first asked for.
class HypLinks {
 public:
  HypLinks(const Field& links, std::vector<double> alpha)
      : space_(links.space()), u_(links), alpha_(std::move(alpha)) {}

  void set(const Field& v, Directions left_out, std::size_t level) {
    std::array<const HostField*, dimensions> inner{};
    for (int e = 0; e < dimensions; ++e) {
      if (!left_out[e]) inner[e] = &links(Directions(left_out).set(e), level + 1);
    }
    smear_without(v, u_, alpha_[level], left_out, [&](int e) -> const HostField& { return *inner[e]; });
  }

 private:
  const HostField& links(Directions left_out, std::size_t level) {
    if (level == alpha_.size()) return u_;
    if (!made_.contains(left_out.to_ulong())) {
      const Field v(space_);
      set(v, left_out, level);
      made_.emplace(left_out.to_ulong(), v);
    }
    return made_.at(left_out.to_ulong());
  }

  Space space_;
  HostField u_;
  std::vector<double> alpha_;
  std::map<unsigned long, HostField> made_;
};

class TextbookApeKernels final : public ApeKernels {
 public:
  void ape(const Field& v, const Field& links, ApeStep step) const override {
    const HostField u(links);
    smear_without(v, u, step.alpha, beyond(step.directions), [&](int /*e*/) -> const HostField& { return u; });
  }

  void hyp(const Field& v, const Field& u, const HypStep& step) const override {
    HypLinks(u, step.alpha).set(v, beyond(step.directions()), 0);
  }
};

TREFOIL_SERVICE(ApeKernels::service, TextbookApeKernels);

}  // namespace
}  // namespace trefoil::reference
