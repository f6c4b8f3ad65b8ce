#include "projection.hpp"

#include <Eigen/Cholesky>

#include "trefoil/field/blas.hpp"

namespace trefoil::krylov {

std::vector<Complex> project(Fields tests, Fields images, Fields b) {
  const auto n = static_cast<int>(tests.size() / b.size());
  std::vector<Field> left;
  std::vector<Field> right;
  for (std::size_t source = 0; source < b.size(); ++source) {
    for (int row = 0; row < n; ++row) {
      left.insert(left.end(), row + 2, tests[source * n + row]);
      for (int column = 0; column <= row; ++column) right.push_back(images[source * n + column]);
      right.push_back(b[source]);
    }
  }
  const std::vector<Complex> sums = dots(left, right).read();  // Unlike `dot`, it reads repeated fields from the cache.

  // The diagonal is raised by the rounding of the vectors and of the sums, so a dependent vector gets a small weight.
  const double rounding = epsilon(b.space().precision);
  const double ridge = rounding * rounding + 4 * n * epsilon(Precision::double_);
  std::vector<Complex> coefficients;
  auto next = sums.begin();
  for (std::size_t source = 0; source < b.size(); ++source) {
    Eigen::MatrixXcd lower = Eigen::MatrixXcd::Zero(n, n);
    Eigen::VectorXcd a(n);
    for (int row = 0; row < n; ++row) {
      for (int column = 0; column <= row; ++column) lower(row, column) = *next++;
      lower(row, row) *= 1 + ridge;
      a(row) = *next++;
    }
    a = lower.ldlt().solve(a).eval();
    coefficients.insert(coefficients.end(), a.begin(), a.end());
  }
  return coefficients;
}

}  // namespace trefoil::krylov
