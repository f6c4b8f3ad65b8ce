// Deflation of the coarsest operator.
#pragma once

#include "trefoil/linear/eigensolver.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::multigrid {

/// The low modes of one coarsest operator, for all operators of its multigrid.
class LowModes {
 public:
  /// `whole` has a Stencil, and `working` is the form of it that is solved.
  LowModes(OperatorPtr whole, const OperatorPtr& working, const std::shared_ptr<const Eigensolver>& eigensolver);

  /// They are sought again after a change of the hops, but not after one of the site-local term.
  const std::shared_ptr<const Spectrum>& current();

  int count() const { return eigenspace_.count(); }
  std::size_t bytes() const { return eigenspace_.bytes(); }
  std::size_t workspace() const { return eigenspace_.workspace(); }
  int searches() const { return searches_; }

 private:
  OperatorPtr whole_;
  Eigenspace eigenspace_;
  std::optional<Origin> origin_;
  std::shared_ptr<const Spectrum> spectrum_;
  int searches_ = 0;
};

/// Minimises the residual of A x = b over the modes, and hands that guess to `solver`. A is `working`, a form of
/// `whole`, or of its adjoint.
std::unique_ptr<BoundSolver> deflated(std::shared_ptr<LowModes> modes, OperatorPtr whole, OperatorPtr working,
                                      Adjoint adjoint, std::unique_ptr<BoundSolver> solver);

}  // namespace trefoil::multigrid
