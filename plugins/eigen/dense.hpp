// The small dense problems that a projection leaves. Every rank solves them alike.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "trefoil/core/types.hpp"

namespace trefoil::eigen {

/// Column-major, and zero at first.
class Matrix {
 public:
  Matrix(int rows, int columns) : rows_(rows), values_(static_cast<std::size_t>(rows) * columns) {}

  int rows() const { return rows_; }
  Complex& operator()(int row, int column) { return values_[static_cast<std::size_t>(column) * rows_ + row]; }
  std::span<const Complex> column(int index) const {
    return std::span(values_).subspan(static_cast<std::size_t>(index) * rows_, rows_);
  }
  Complex operator()(int row, int index) const { return column(index)[row]; }
  Complex* data() { return values_.data(); }
  const Complex* data() const { return values_.data(); }

 private:
  int rows_;
  std::vector<Complex> values_;
};

/// Orders eigenvalues: the lower the rank, the more one is wanted.
using Rank = std::function<double(Complex)>;

/// H = Q T Q^dagger, with Q unitary and T upper triangular.
struct SchurFactors {
  Matrix q;
  Matrix t;
};

/// Of the first `size` rows and columns of `h`, with the diagonal of T ascending in rank.
SchurFactors ordered_schur(const Matrix& h, int size, const Rank& rank);

/// The same for a Hermitian matrix, of which only the lower triangle is read. T is diagonal.
SchurFactors ordered_eigensystem(const Matrix& h, int size, const Rank& rank);

/// The unit eigenvector of an upper triangular matrix that belongs to t(index, index); it has index + 1 entries.
/// Eigenvalues that differ, and are coupled, by less than `negligible` count as one, and get orthogonal vectors.
std::vector<Complex> triangular_eigenvector(const Matrix& t, int index, double negligible);

/// Of a Hermitian matrix that has no negative eigenvalue. Those below `cutoff` times the largest count as zero.
Matrix pseudo_inverse(const Matrix& g, double cutoff);

/// The first x.size() columns of `a`, times x.
std::vector<Complex> product(const Matrix& a, std::span<const Complex> x);

/// The Euclidean norm.
double length(std::span<const Complex> x);

}  // namespace trefoil::eigen
