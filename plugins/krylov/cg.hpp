// Conjugate gradients on N x = c, with reliable updates.
//
// For a positive operator, N = A and c = b. For any other, N = A^dagger A and c = A^dagger b; either way the tolerance
// applies to |b - A x|. An update keeps the search direction, and with it the Krylov space.
#pragma once

#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {

class Cg final : public Iterative {
 public:
  explicit Cg(const Binding& binding);

  bool hermitian() const override { return stays_hermitian(); }

 private:
  void iterate(const Batch& batch) override;
  void restart(Source& source, const Field& residual) override;

  void plain_steps(const Batch& batch) const;
  Scalars curvature(Fields p, Fields w) const;
  Scalars descend(const Coefficient& alpha, Fields w, Fields r) const;
  void record_steps(const Batch& batch, const Reading& reading) const;
  void preconditioned_step(const Batch& batch) const;
  void record_step(Source& source, double pr_squared, double pnp, double rr) const;

  bool positive_;
  OperatorPtr normal_;  ///< N, in the precision of the recurrence.
  OperatorPtr factor_;  ///< B, if N = B^dagger B.
};

}  // namespace trefoil::krylov
