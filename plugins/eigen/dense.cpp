#include "dense.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace trefoil::eigen {
namespace {

using Dense = Eigen::MatrixXcd;

Dense leading_block(const Matrix& h, int size) {
  Dense block(size, size);
  for (int j = 0; j < size; ++j) std::copy_n(h.column(j).data(), size, &block(0, j));
  return block;
}

Matrix plain(const Dense& square) {
  const auto size = static_cast<int>(square.rows());
  Matrix result(size, size);
  std::copy_n(square.data(), square.size(), result.data());
  return result;
}

void require_success(Eigen::ComputationInfo info) {
  if (info != Eigen::Success) throw std::runtime_error("the QR iteration on a projected matrix did not converge");
}

/// Exchanges t(i, i) and t(i + 1, i + 1), by the rotation whose first column is the eigenvector of the latter.
void exchange(SchurFactors& factors, int i) {
  Matrix& t = factors.t;
  Complex c = t(i, i + 1);
  Complex s = t(i + 1, i + 1) - t(i, i);
  const double scale = std::hypot(std::abs(c), std::abs(s));
  c /= scale;
  s /= scale;
  const auto rotate = [](Complex& x, Complex& y, Complex cosine, Complex sine) {
    const Complex first = cosine * x + sine * y;
    y = std::conj(cosine) * y - std::conj(sine) * x;
    x = first;
  };
  for (int k = i; k < t.rows(); ++k) rotate(t(i, k), t(i + 1, k), std::conj(c), std::conj(s));
  for (int k = 0; k <= i + 1; ++k) rotate(t(k, i), t(k, i + 1), c, s);
  for (int k = 0; k < t.rows(); ++k) rotate(factors.q(k, i), factors.q(k, i + 1), c, s);
  t(i + 1, i) = 0;
}

}  // namespace

SchurFactors ordered_schur(const Matrix& h, int size, const Rank& rank) {
  const Eigen::ComplexSchur<Dense> schur(leading_block(h, size));
  require_success(schur.info());
  SchurFactors factors{plain(schur.matrixU()), plain(schur.matrixT())};
  for (int next = 1; next < size; ++next) {
    for (int i = next; i > 0 && rank(factors.t(i, i)) < rank(factors.t(i - 1, i - 1)); --i) exchange(factors, i - 1);
  }
  return factors;
}

SchurFactors ordered_eigensystem(const Matrix& h, int size, const Rank& rank) {
  const Eigen::SelfAdjointEigenSolver<Dense> solver(leading_block(h, size));
  require_success(solver.info());
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return rank(solver.eigenvalues()[a]) < rank(solver.eigenvalues()[b]); });
  SchurFactors factors{{size, size}, {size, size}};
  for (int j = 0; j < size; ++j) {
    factors.t(j, j) = solver.eigenvalues()[order[j]];
    std::copy_n(&solver.eigenvectors()(0, order[j]), size, &factors.q(0, j));
  }
  return factors;
}

std::vector<Complex> triangular_eigenvector(const Matrix& t, int index, double negligible) {
  std::vector<Complex> z(index + 1);
  z[index] = 1;
  for (int i = index - 1; i >= 0; --i) {
    Complex coupling = 0;
    for (int k = i + 1; k <= index; ++k) coupling += t(i, k) * z[k];
    const Complex gap = t(index, index) - t(i, i);
    if (std::abs(gap) > negligible) {
      z[i] = coupling / gap;
    } else if (std::abs(coupling) > negligible) {
      z[i] = coupling / (gap == 0.0 ? negligible : gap);
    }
  }
  const double scale = length(z);
  for (Complex& entry : z) entry /= scale;
  return z;
}

Matrix pseudo_inverse(const Matrix& g, double cutoff) {
  const int size = g.rows();
  const SchurFactors factors = ordered_eigensystem(g, size, [](Complex value) { return -value.real(); });
  Matrix inverse(size, size);
  for (int k = 0; k < size && factors.t(k, k).real() > cutoff * factors.t(0, 0).real(); ++k) {
    for (int j = 0; j < size; ++j) {
      const Complex weight = std::conj(factors.q(j, k)) / factors.t(k, k).real();
      for (int i = 0; i < size; ++i) inverse(i, j) += factors.q(i, k) * weight;
    }
  }
  return inverse;
}

std::vector<Complex> product(const Matrix& a, std::span<const Complex> x) {
  std::vector<Complex> y(a.rows());
  for (int j = 0; j < std::ssize(x); ++j) {
    for (int i = 0; i < a.rows(); ++i) y[i] += a(i, j) * x[j];
  }
  return y;
}

double length(std::span<const Complex> x) {
  double sum = 0;
  for (const Complex& entry : x) sum += std::norm(entry);
  return std::sqrt(sum);
}

}  // namespace trefoil::eigen
