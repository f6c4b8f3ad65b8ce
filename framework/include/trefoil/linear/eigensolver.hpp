// Eigensolvers. Like a Solver, an Eigensolver is a recipe that is bound to an operator; its users hold an Eigenspace.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trefoil/linear/solver.hpp"

namespace trefoil {

struct Eigenpair {
  Complex value;
  Field vector;     ///< Of unit norm, in the operator's space.
  double residual;  ///< |A v - value v| / |A|, recomputed in the operator's precision.
};

struct Spectrum {
  /// Ascending. Those that converged; from a bounded eigensolver, all that were asked for, however good.
  std::vector<Eigenpair> pairs;
  /// The |A| of the residuals: a lower bound, so that they err on the safe side.
  double norm = 0;
  /// Empty if all have converged; otherwise why not, and what might help.
  std::string failure;
};

class BoundEigensolver : public Component {
 public:
  virtual Spectrum solve() = 0;

  /// The most memory that `solve` needs, its result included.
  virtual std::size_t workspace() const = 0;

  /// The pairs that it looks for.
  virtual int count() const = 0;
};

/// A node of kind "eigensolver".
class Eigensolver : public Node {
 public:
  /// Does no field work. Throws an InputError if the method does not suit the operator.
  virtual std::unique_ptr<BoundEigensolver> bind(OperatorPtr op, Role role) const = 0;

  /// Whether it takes only Hermitian operators, so that deflation has to hand it A^dagger A.
  virtual bool hermitian() const = 0;

  /// "lowest" or "highest", if it seeks one end of the spectrum.
  virtual std::optional<std::string> end() const { return std::nullopt; }

  /// The most memory that its vectors take while they wait for a later task.
  std::size_t kept_bytes() const { return kept_bytes_; }

 private:
  friend class Eigenspace;
  struct Found;
  mutable std::vector<std::weak_ptr<const Found>> found_;
  mutable std::shared_ptr<const Found> latest_;  ///< It outlasts its user, for a later task, until the next search.
  mutable std::size_t kept_bytes_ = 0;
};

/// The eigenpairs of an operator, found when they are first needed, and again when the operator has changed. Users of
/// one Eigensolver node share them if their operators are the same map.
///
/// An operator is known by what it makes of one fixed noise vector. Sums are reproducible to the bit, so that tells a
/// change of links or parameters for any operator, however it was put together.
class Eigenspace {
 public:
  /// Does no field work, and throws like Eigensolver::bind.
  Eigenspace(std::shared_ptr<const Eigensolver> eigensolver, OperatorPtr op, Role role);

  /// The same pointer for as long as the operator stays the same; finding that out costs one application. Collective.
  std::shared_ptr<const Spectrum> current();

  /// Frees the vectors, unless another user holds them.
  void release();

  /// Throws NotConverged if a result of `current` has a failure.
  void require_converged(const Spectrum& spectrum) const;

  int count() const { return bound_->count(); }

  /// The memory of the vectors, and the most that `current` needs with them.
  std::size_t bytes() const { return bound_->count() * op_->space().bytes(); }
  std::size_t workspace() const;

 private:
  std::shared_ptr<const Eigensolver> eigensolver_;
  OperatorPtr op_;
  Role role_;
  std::unique_ptr<BoundEigensolver> bound_;
  Field probe_;
  bool probe_filled_ = false;
  std::shared_ptr<const Eigensolver::Found> found_;
};

}  // namespace trefoil
