// Arnoldi's process gives A V_m = V_(m+1) H. The roots of the polynomial are the harmonic Ritz values: the eigenvalues
// of H_m + h^2 H_m^-dagger e_m e_m^T, with H_m the square part of H and h its last entry.
#include "gmres_polynomial.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "trefoil/field/blas.hpp"

namespace trefoil::krylov {
namespace {

/// A v for the last v of the basis, made orthonormal to the basis; and its column of H.
Field arnoldi_step(const Operator& op, const std::vector<Field>& basis, Eigen::Ref<Eigen::VectorXcd> column) {
  Field w(op.space());
  op.apply(w, basis.back());
  const Scalars first = dots(basis, w);
  combine(-Coefficient(first), basis, 1.0, w);
  const Scalars second = dots(basis, w);
  const Reading reading({first, second, combine(-Coefficient(second), basis, 1.0, w)});
  const double length = std::sqrt(reading.real_parts(2).front());
  axpby(length > 0 ? 1 / length : 0, w, 0.0, w);
  const std::array overlaps{reading.values(0), reading.values(1)};
  for (int j = 0; j < std::ssize(basis); ++j) column(j) = overlaps[0][j] + overlaps[1][j];
  column(std::ssize(basis)) = length;
  return w;
}

/// The other factors may be huge at an outlying root, and magnify its rounding. So the root comes again whenever that
/// has grown too far.
std::vector<Complex> with_repeats(const std::vector<Complex>& roots, double rounding) {
  constexpr double harmless = 0.01;
  std::vector<Complex> steps;
  std::vector<double> errors;  // at the roots so far
  const auto take = [&](std::size_t n) {
    steps.push_back(roots[n]);
    for (std::size_t k = 0; k < errors.size(); ++k) {
      errors[k] = std::max(rounding, errors[k] * std::abs(1.0 - roots[k] / roots[n]));
    }
  };
  for (std::size_t n = 0; n < roots.size(); ++n) {
    errors.push_back(rounding);
    take(n);
    for (std::size_t k = 0; k < n; ++k) {
      if (errors[k] > harmless) take(k);
    }
  }
  return steps;
}

}  // namespace

void order_by_distance(std::vector<Complex>& roots) {
  for (auto next = roots.begin(); next != roots.end(); ++next) {
    const auto log_size = [&](Complex z) {
      double sum = std::log(std::abs(z));
      for (auto earlier = roots.begin(); earlier != next; ++earlier) sum += std::log(std::abs(z - *earlier));
      return sum;
    };
    std::iter_swap(next, std::ranges::max_element(next, roots.end(), {}, log_size));
  }
}

GmresPolynomial gmres_polynomial(const Operator& op, const Field& b, int degree, double tolerance) {
  const double rounding = epsilon(op.space().precision);
  axpby(1 / norm(b), b, 0.0, b);
  std::vector<Field> basis{b};
  Eigen::MatrixXcd h = Eigen::MatrixXcd::Zero(degree + 1, degree);
  // The residual is parallel to the vector u with u^dagger H = 0. With u_0 = 1, its length is 1 / |u|.
  Eigen::VectorXcd u = Eigen::VectorXcd::Unit(degree + 1, 0);
  GmresPolynomial found;
  Complex last = 0;
  int m = 0;
  while (m < degree && found.reduction > std::max(tolerance, 100 * rounding)) {
    basis.push_back(arnoldi_step(op, basis, h.col(m)));
    last = h.col(m).dot(u);
    ++m;
    u(m) = -last / h(m, m - 1);
    found.reduction = h(m, m - 1) == 0.0 ? 0 : 1 / u.norm();
  }
  found.applications = m;

  // H_m^dagger u = last e_m, for the first m entries of u.
  Eigen::MatrixXcd square = h.topLeftCorner(m, m);
  square.col(m - 1) += std::norm(h(m, m - 1)) / last * u.head(m);
  if (!square.allFinite()) return {{}, found.reduction, m};
  const Eigen::ComplexSchur<Eigen::MatrixXcd> schur =
      Eigen::ComplexSchur<Eigen::MatrixXcd>(m).computeFromHessenberg(square, square, false);
  std::vector<Complex> roots(m);
  for (int k = 0; k < m; ++k) roots[k] = schur.matrixT()(k, k);
  order_by_distance(roots);
  for (const Complex root : with_repeats(roots, rounding)) found.weights.push_back(1.0 / root);
  return found;
}

}  // namespace trefoil::krylov
