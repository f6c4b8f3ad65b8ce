// The kernels of a multigrid: the maps between a lattice and a coarser one, and a dense stencil on that one.
//
// Their matrices are stored in single or half, and multiplied in single. Fields may have any precision.
#pragma once

#include <memory>
#include <optional>

#include "trefoil/core/component.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil {

/// A block of fine sites becomes one coarse site. Its components are the coefficients of the vectors' parts with
/// gamma_5 = +1, and then those with -1.
struct Aggregation {
  Space fine;  ///< On all sites.
  std::shared_ptr<const Lattice> coarse_lattice;
  Chirality chirality;
  int vectors;

  int kinds() const { return chirality.kinds(fine.components); }
  int block(int direction) const { return fine.lattice->local()[direction] / coarse_lattice->local()[direction]; }
  Space coarse() const { return {fine.backend, coarse_lattice, kinds() * vectors, Precision::single}; }
};

/// The matrix P, from coarse fields to fine ones. A fine field of one parity counts as zero on the other.
class Prolongator : public Component {
 public:
  /// Cuts the vectors into blocks and chiralities, and makes P of their parts by Gram-Schmidt.
  virtual void orthonormalise(Fields vectors) = 0;

  /// fine = P coarse, or with `add`, fine += P coarse.
  virtual void prolong(Fields fine, Fields coarse, bool add) const = 0;

  /// coarse = P^dagger fine. With a `face`, numbered as by `face_of`, only the sites on that face of each block count.
  virtual void restrict(Fields coarse, Fields fine, std::optional<int> face = std::nullopt) const = 0;

  /// fine[j] = P e, where e is 1 in the component first + j of every coarse site.
  virtual void columns(Fields fine, int first) const = 0;

  /// The temporary memory for one fine field on all sites; `orthonormalise` needs it for each vector.
  virtual std::size_t workspace() const = 0;
};

/// H psi(x) = sum over the eight faces f of Y_f(x) psi(x + f). Its adjoint is gamma_5 H gamma_5, so the backward hops
/// follow from the forward ones: Y_-d(x) = gamma_5 Y_d(x - d)^dagger gamma_5.
class CoarseHops : public Component {
 public:
  /// columns[j] holds the column first + j of the forward hop in that direction.
  virtual void set_columns(int direction, int first, Fields columns) = 0;

  /// Derives the backward hops, once all columns are set. Collective.
  virtual void complete() = 0;
};

/// The inverse of a CoarseMatrix as one dense matrix: that of its Schur complement on the odd sites, or on a lattice of
/// one part that of the whole. The lattice has no halos.
class CoarseInverse : public Component {
 public:
  /// Inverts the matrix as it is now.
  virtual void update() = 0;

  virtual void apply(Fields out, Fields in, Adjoint adjoint) const = 0;

  /// The temporary memory of `update`.
  virtual std::size_t workspace() const = 0;
};

/// M = D + H, with a matrix D(x) at each site.
class CoarseMatrix : public Component {
 public:
  /// All but `whole` take fields of one parity, and that of `out` picks the row. `schur` is the asymmetric form.
  enum class Part { whole, diagonal, diagonal_inverse, off_diagonal, schur };

  /// sums[j] holds the column j of D + sum_f Y_f, for complete hops; i twist gamma_5 is then added to D.
  virtual void set_diagonal(Fields sums, double twist) = 0;

  virtual void apply(Part part, Fields out, Fields in, Adjoint adjoint) const = 0;

  /// As `take_steps` of operator.hpp, for `whole` or `schur`.
  virtual void take_steps(Part part, Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const = 0;

  /// One term of H, on all sites.
  virtual void hop(Fields out, Fields in, int face) const = 0;

  /// This matrix has to outlive it. Null unless `CoarseKernels::inverts`.
  virtual std::unique_ptr<CoarseInverse> inverse() const { return nullptr; }
};

/// A service of each backend: `context.service<CoarseKernels>()`. `storage` is single or half.
class CoarseKernels : public Component {
 public:
  static constexpr const char* service = "coarse_dslash";

  virtual std::unique_ptr<Prolongator> prolongator(const Aggregation& aggregation, Precision storage) const = 0;

  /// gamma_5 is +1 on the first `positive` components of the space.
  virtual std::shared_ptr<CoarseHops> hops(const Space& space, int positive, Precision storage) const = 0;

  /// Several matrices may share their hops.
  virtual std::unique_ptr<CoarseMatrix> matrix(std::shared_ptr<const CoarseHops> hops) const = 0;

  /// Whether its matrices offer their `inverse`.
  virtual bool inverts() const { return false; }
};

}  // namespace trefoil
