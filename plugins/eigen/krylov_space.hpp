// A Krylov decomposition of a linear map F, in blocks:
//
//   F V = V H + W R
//
// The columns of V and those of the next block W are orthonormal. Thick-restart Lanczos is its case with a Hermitian F,
// and Krylov-Schur Arnoldi the general one.
#pragma once

#include "dense.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil::eigen {

class KrylovSpace {
 public:
  struct Shape {
    int capacity;  ///< The most columns of V.
    int block;
    bool hermitian;
  };

  /// What a full space tells of the whole spectrum of F.
  struct Survey {
    Complex least_wanted;  ///< The last Ritz value.
    double its_residual;   ///< If F is Hermitian.
    double norm;           ///< A lower bound on |F|.
  };

  using Map = std::function<void(Fields out, Fields in)>;

  /// V is empty, and W is noise.
  KrylovSpace(Space space, const Shape& shape, std::uint64_t seed);

  /// Adds blocks to V until it is full, and returns how many vectors that were.
  int expand(const Map& map);

  /// Cuts V back to the `keep` Schur vectors of lowest rank, which makes H triangular.
  Survey compress(int keep, const Rank& rank);

  /// These three describe the Ritz pairs after `compress`. For `negligible`, see triangular_eigenvector.
  Complex value(int index) const { return h_(index, index); }
  double residual(int index, double negligible) const;
  Field vector(int index, double negligible) const;

  /// Takes the first `count` columns for an invariant subspace, drops the others, and goes on with noise for W.
  void lock(int count);

  /// Starts anew, in any precision, from sums of the first `count` columns.
  void restart(int count, Precision precision);

 private:
  std::vector<Complex> append(const Field& w, int first_coupled);
  void append_noise();
  void forget_from(int count);

  Space space_;
  Shape shape_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  std::vector<Field> vectors_;  ///< V, and then W.
  int size_ = 0;                ///< Of V.
  Matrix h_;                    ///< H, with R below it.
};

}  // namespace trefoil::eigen
