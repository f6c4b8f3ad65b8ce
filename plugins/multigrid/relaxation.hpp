// Making vectors smooth: a solver works on M v = 0, and what it fails to remove is what the coarse lattice is for.
#pragma once

#include <functional>

#include "trefoil/linear/solver.hpp"

namespace trefoil::multigrid {

class Relaxation {
 public:
  /// `op` is on all sites. The solver gets its Schur complement, if there is one.
  Relaxation(OperatorPtr op, const Solver& solver);

  /// Inverse iteration instead: `inverse` approximates that of the same form of `op`, and is applied to each vector.
  Relaxation(OperatorPtr op, std::unique_ptr<BoundSolver> inverse);

  /// Improves vectors on all sites in place. `progress` gets the number that are done, before each batch.
  void relax(Fields vectors, const std::function<void(std::size_t)>& progress) const;

  std::size_t workspace() const;

 private:
  OperatorPtr whole_;
  OperatorPtr working_;
  std::unique_ptr<BoundSolver> solver_;
  bool inverts_ = false;
};

}  // namespace trefoil::multigrid
