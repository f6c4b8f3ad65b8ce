#include "trefoil/field/gamma.hpp"

#include <stdexcept>
#include <utility>

namespace trefoil {

SpinMatrix unit_matrix(int rows) {
  SpinMatrix matrix(rows);
  for (int row = 0; row < rows; ++row) matrix[row] = {row, 1};
  return matrix;
}

SpinMatrix tau(int number) {
  const Complex i(0, 1);
  if (number == 1) return {{1, 1}, {0, 1}};
  if (number == 2) return {{1, -i}, {0, i}};
  if (number == 3) return {{0, 1}, {1, -1}};
  throw std::invalid_argument("Pauli's matrices have the numbers 1 to 3");
}

/// In blocks of 2 x 2, gamma_k = [0, -i sigma_k; i sigma_k, 0] and gamma_t = [0, -1; -1, 0].
SpinMatrix gamma(int direction) {
  if (direction < 0 || direction >= dimensions) throw std::invalid_argument("gamma takes a direction from 0 to 3");
  return direction == time_direction ? -kronecker(tau(1), unit_matrix(2)) : kronecker(tau(2), tau(direction + 1));
}

SpinMatrix gamma5() { return kronecker(tau(3), unit_matrix(2)); }

SpinMatrix gamma5_tau1(int flavours) { return flavours == 1 ? gamma5() : kronecker(tau(1), gamma5()); }

SpinMatrix kronecker(const SpinMatrix& flavour, const SpinMatrix& spin) {
  SpinMatrix product;
  for (const SpinEntry& outer : flavour) {
    for (const SpinEntry& inner : spin) {
      product.push_back({outer.column * static_cast<int>(spin.size()) + inner.column, outer.value * inner.value});
    }
  }
  return product;
}

SpinMatrix operator*(const SpinMatrix& a, const SpinMatrix& b) {
  if (a.size() != b.size()) throw std::invalid_argument("the factors of a spin matrix differ in size");
  SpinMatrix product = a;
  for (SpinEntry& entry : product) entry = {b[entry.column].column, entry.value * b[entry.column].value};
  return product;
}

SpinMatrix operator*(Complex factor, SpinMatrix matrix) {
  for (SpinEntry& entry : matrix) entry.value *= factor;
  return matrix;
}

SpinMatrix operator-(SpinMatrix matrix) { return -1.0 * std::move(matrix); }

void multiply_site(const SpinMatrix& matrix, std::span<Complex> psi) {
  if (psi.size() != 3 * matrix.size()) throw std::invalid_argument("a spin matrix has the wrong size");
  thread_local std::vector<Complex> before;  // It keeps its memory from site to site.
  before.assign(psi.begin(), psi.end());
  for (std::size_t n = 0; n < psi.size(); ++n) psi[n] = matrix[n / 3].value * before[3 * matrix[n / 3].column + n % 3];
}

}  // namespace trefoil
