// Making vectors smooth: a solver works on M v = 0, and what it fails to remove is what the coarse lattice is for.
#pragma once

#include "trefoil/solver.hpp"

namespace trefoil::multigrid {

class Relaxation {
 public:
  /// `op` is on all sites. The solver gets its Schur complement, if there is one.
  Relaxation(OperatorPtr op, const Solver& solver);

  /// Improves vectors on all sites in place.
  void relax(Fields vectors) const;

  std::size_t workspace() const;

 private:
  OperatorPtr whole_;
  OperatorPtr working_;
  std::unique_ptr<BoundSolver> solver_;
};

/// Makes v orthogonal to an orthonormal basis, and of norm 1. Returns false if nothing is left of it.
bool orthonormalise_against(Fields basis, const Field& v);

}  // namespace trefoil::multigrid
