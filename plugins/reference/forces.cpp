#include "forces.hpp"

#include <Eigen/Eigenvalues>
#include <numbers>
#include <utility>

#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::reference {

std::array<Link, 8> gell_mann_matrices() {
  const Complex j(0, 1);
  std::array<Link, 8> lambda;
  lambda[0] << 0, 1, 0, /**/ 1, 0, 0, /**/ 0, 0, 0;
  lambda[1] << 0, -j, 0, /**/ j, 0, 0, /**/ 0, 0, 0;
  lambda[2] << 1, 0, 0, /**/ 0, -1, 0, /**/ 0, 0, 0;
  lambda[3] << 0, 0, 1, /**/ 0, 0, 0, /**/ 1, 0, 0;
  lambda[4] << 0, 0, -j, /**/ 0, 0, 0, /**/ j, 0, 0;
  lambda[5] << 0, 0, 0, /**/ 0, 0, 1, /**/ 0, 1, 0;
  lambda[6] << 0, 0, 0, /**/ 0, 0, -j, /**/ 0, j, 0;
  lambda[7] << 1, 0, 0, /**/ 0, 1, 0, /**/ 0, 0, -2;
  lambda[7] /= std::numbers::sqrt3;
  return lambda;
}

namespace {

using Path = std::vector<Step>;

/// `length` steps along d, `width` steps to the side, and back.
Path loop(int d, int length, Step side, int width) {
  Path path;
  path.insert(path.end(), length, {d, +1});
  path.insert(path.end(), width, side);
  path.insert(path.end(), length, {d, -1});
  path.insert(path.end(), width, {side.direction, -side.sign});
  return path;
}

class TextbookDynamicsKernels final : public DynamicsKernels {
 public:
  double loop_action(const Field& links, LoopWeights weights) const override {
    const Lattice& lattice = links.lattice();
    const HostField u(links, weights.depth());
    long double sum = 0;
    for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
      const Coordinate x = coordinate_at(n, lattice.local());
      const auto term = [&](const Path& path) { return 1 - u.product(x, path).trace().real() / 3; };
      for (int d = 0; d < dimensions; ++d) {
        for (int e = 0; e < dimensions; ++e) {
          if (d < e) sum += weights.plaquette * term(loop(d, 1, {e, +1}, 1));
          if (d != e && weights.rectangle != 0) sum += weights.rectangle * term(loop(d, 2, {e, +1}, 1));
        }
      }
    }
    auto total = static_cast<double>(sum);
    lattice.communicator().sum({&total, 1});
    return total;
  }

  /// Every loop through a link, started at that link.
  void add_loop_force(const Field& force, const Field& links, LoopWeights weights) const override {
    const HostField u(links, weights.depth());
    add_to_force(force, [&](const Coordinate& x, int d) -> Link {
      Link sum = Link::Zero();
      for (int e = 0; e < dimensions; ++e) {
        if (e == d) continue;
        for (const Step side : {Step{e, +1}, Step{e, -1}}) {
          sum += weights.plaquette * u.product(x, loop(d, 1, side, 1));
          if (weights.rectangle == 0) continue;
          Path second = loop(d, 2, side, 1);
          std::rotate(second.begin(), second.begin() + 1, second.end());
          for (const Path& path : {loop(d, 2, side, 1), second, loop(d, 1, side, 2)}) {
            sum += weights.rectangle * u.product(x, path);
          }
        }
      }
      return -sum / 3;
    });
  }

  void draw_momenta(const Field& momenta, const RandomStream& stream) const override {
    fill_gaussian(momenta, stream);
    const HostField z(momenta);
    set_zero(momenta);
    add_to_force(momenta, [&](const Coordinate& x, int d) { return z.link(x, d); });
  }

  void move_links(const Field& links, const Field& momenta, double time) const override {
    std::vector<Complex> u = download(links);
    const std::vector<Complex> p = download(momenta);
    for (std::size_t first = 0; first < u.size(); first += 9) {
      const Link momentum(&p[first]);
      const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3cd> eigen(momentum);
      const Eigen::Vector3cd phases = (Complex(0, time) * eigen.eigenvalues()).array().exp();
      const Link rotation = eigen.eigenvectors() * phases.asDiagonal() * eigen.eigenvectors().adjoint();
      Eigen::Map<Link> link(&u[first]);
      link = rotation * link;
    }
    upload(links, u);
  }

  LinkNorms link_norms(const Field& field) const override {
    const std::vector<Complex> values = download(field);
    double sum = 0;
    double largest = 0;
    for (std::size_t first = 0; first < values.size(); first += 9) {
      const double square = Link(&values[first]).squaredNorm();
      sum += square;
      largest = std::max(largest, square);
    }
    return total_link_norms(field.lattice(), sum, largest);
  }

  void multiply_spin(const Field& out, const SpinMatrix& matrix, const Field& in) const override {
    const std::vector<Complex> from = download(in);
    std::vector<Complex> to(from.size());
    const std::size_t size = in.space().components;
    for (std::size_t n = 0; n < to.size(); ++n) {
      const SpinEntry& entry = matrix.at(n % size / 3);
      to[n] = entry.value * from[n - n % size + 3 * entry.column + n % 3];
    }
    upload(out, to);
  }
};

TREFOIL_SERVICE(DynamicsKernels::service, TextbookDynamicsKernels);

}  // namespace

Link walk(const HostField& u, Coordinate& x, Step step) {
  const Coordinate from = std::exchange(x, shifted(x, step.direction, step.sign));
  return step.sign > 0 ? u.link(from, step.direction) : u.link(x, step.direction).adjoint();
}

void add_to_force(const Field& force, const std::function<Link(const Coordinate&, int)>& g) {
  const std::array<Link, 8> generators = gell_mann_matrices();
  std::vector<Complex> values = download(force);
  for (std::size_t link = 0; 9 * link < values.size(); ++link) {
    const Coordinate x = coordinate_at(static_cast<std::int64_t>(link / dimensions), force.lattice().local());
    const Link change = Complex(0, 1) * g(x, static_cast<int>(link % dimensions));
    Eigen::Map<Link> sum(&values[9 * link]);
    for (const Link& lambda : generators) sum += (lambda * change).trace().real() * lambda;
  }
  upload(force, values);
}

}  // namespace trefoil::reference
