// Stout smearing, V = exp(i Q) U with i Q = rho TA(C U^dagger), in the eigenbasis of each Q.
//
// An action that changes by Re tr (dV V^dagger G) changes by
//
//   Re tr (dU U^dagger e^-iQ G e^iQ) + rho Re tr (Lambda d(C U^dagger)),   Lambda = integral_0^1 ds e^-isQ G e^isQ.
#include "trefoil/service/smearing.hpp"

#include <Eigen/Eigenvalues>

#include "forces.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

using Plaquette = std::array<Step, 4>;

/// Those that begin with the link along d. None if that direction is not smeared.
std::vector<Plaquette> smeared_plaquettes(int d, StoutStep step) {
  std::vector<Plaquette> plaquettes;
  for (int e = 0; d < step.directions && e < step.directions; ++e) {
    if (e == d) continue;
    for (const int side : {+1, -1}) plaquettes.push_back({{{d, +1}, {e, side}, {d, -1}, {e, -side}}});
  }
  return plaquettes;
}

/// The Q of one link.
class Generator {
 public:
  Generator(const HostField& u, const Coordinate& x, int d, StoutStep step) {
    Link omega = Link::Zero();  // C U^dagger
    for (const Plaquette& plaquette : smeared_plaquettes(d, step)) {
      Link product = Link::Identity();
      Coordinate y = x;
      for (const Step side : plaquette) product *= walk(u, y, side);
      omega += product.adjoint();
    }
    const Link difference = omega - omega.adjoint();
    const Link traceless = difference / 2.0 - difference.trace() / 6.0 * Link::Identity();
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3cd> eigen(Complex(0, -step.rho) * traceless);
    vectors_ = eigen.eigenvectors();
    values_ = eigen.eigenvalues();
  }

  Link exponential() const {
    const Eigen::Vector3cd phases = (Complex(0, 1) * values_).array().exp();
    return vectors_ * phases.asDiagonal() * vectors_.adjoint();
  }

  Link lambda(const Link& g) const {
    Link entries = vectors_.adjoint() * g * vectors_;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        const double half = (values_[j] - values_[i]) / 2;
        entries(i, j) *= std::polar(1.0, half) * (half == 0 ? 1 : std::sin(half) / half);
      }
    }
    return vectors_ * entries * vectors_.adjoint();
  }

 private:
  Link vectors_;
  Eigen::Vector3d values_;
};

/// The plaquette from x, as it enters Re tr (Lambda C U^dagger) for the Lambda of one of its sides. That has the side's
/// own link daggered, and Lambda at the link's start.
Link with_lambda(const HostField& u, const HostField& lambda, Coordinate x, const Plaquette& plaquette, int marked) {
  Link product = Link::Identity();
  for (int n = 0; n < 4; ++n) {
    const Step side = plaquette[n];
    const Coordinate from = x;
    const Link link = walk(u, x, side);
    if (n != marked || n == 0) {
      product *= link;
    } else if (side.sign < 0) {
      product *= link * lambda.link(x, side.direction);
    } else {
      product *= lambda.link(from, side.direction).adjoint() * link;
    }
  }
  // The first link is the one that is varied, so its own Lambda closes the loop.
  return marked == 0 ? Link(product * lambda.link(x, plaquette[0].direction).adjoint()) : product;
}

class TextbookSmearingKernels final : public SmearingKernels {
 public:
  void stout(const Field& v, const Field& links, StoutStep step) const override {
    const HostField u(links);
    set_each_link(
        v, [&](const Coordinate& x, int d) -> Link { return Generator(u, x, d, step).exponential() * u.link(x, d); });
  }

  void add_stout_force(const Field& force_on_u, const Field& links, const Field& force_on_v,
                       StoutStep step) const override {
    const HostField u(links);
    const HostField f(force_on_v);
    const auto g = [&](const Coordinate& x, int d) -> Link { return Complex(0, -0.5) * f.link(x, d); };
    const Field lambdas(links.space());
    set_each_link(lambdas, [&](const Coordinate& x, int d) { return Generator(u, x, d, step).lambda(g(x, d)); });
    const HostField lambda(lambdas);
    add_to_force(force_on_u, [&](const Coordinate& x, int d) -> Link {
      const Link rotation = Generator(u, x, d, step).exponential();
      Link sum = rotation.adjoint() * g(x, d) * rotation;
      for (const Plaquette& plaquette : smeared_plaquettes(d, step)) {
        for (int marked = 0; marked < 4; ++marked) sum += step.rho * with_lambda(u, lambda, x, plaquette, marked);
      }
      return sum;
    });
  }
};

TREFOIL_SERVICE(SmearingKernels::service, TextbookSmearingKernels);

}  // namespace
}  // namespace trefoil::reference
