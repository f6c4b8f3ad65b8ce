// The parts that a cycle is put together from. Each does bounded work, and takes no guess unless it says so.
#pragma once

#include "trefoil/linear/solver.hpp"
#include "trefoil/service/coarse.hpp"

namespace trefoil::multigrid {

/// A solver around another.
class Stage : public BoundSolver {
 public:
  explicit Stage(std::unique_ptr<BoundSolver> inner) : inner_(std::move(inner)) {}

  void prepare() override { inner_->prepare(); }
  void forget() override { inner_->forget(); }

 protected:
  BoundSolver& inner() const { return *inner_; }

 private:
  std::unique_ptr<BoundSolver> inner_;
};

struct CycleParts {
  OperatorPtr op;  ///< A Schur complement, or an operator on all sites.
  const Prolongator* prolongator;
  Space coarse;
  std::unique_ptr<BoundSolver> pre_smoother;  ///< May be null.
  std::unique_ptr<BoundSolver> coarse_solver;
  std::unique_ptr<BoundSolver> smoother;
};

/// Smooths, corrects on the coarse lattice, and smooths again. The inverse of a Schur complement is a block of the
/// whole operator's, so its coarse correction is that of a residual that is zero on the other parity.
std::unique_ptr<BoundSolver> cycle(CycleParts parts);

/// Solves on all sites with a solver of the Schur complement on the odd ones. If the operator has none, returns that.
std::unique_ptr<BoundSolver> through_schur(const OperatorPtr& whole, std::unique_ptr<BoundSolver> solver);

/// Gives a solver its fields in the precision of `space`.
std::unique_ptr<BoundSolver> converting(const Space& space, std::unique_ptr<BoundSolver> solver);

}  // namespace trefoil::multigrid
