// What the derivative of the twisted-clover operator asks of a backend.
#pragma once

#include "kernels.hpp"
#include "trefoil/field/shell_plan.hpp"
#include "trefoil/gauge/link_derivative.hpp"

namespace trefoil::twisted_clover {

/// The site-local term A on one parity.
struct LocalBlocks {
  Parity parity;
  double rho;
  Buffer clover;  ///< In double, and up to date; empty unless the operator has blocks.
};

class Derivative {
 public:
  Derivative(const Space& links, const Parameters& parameters);

  /// Adds the force of sum_i Re left[i]^dagger M right[i] + log_weight log |det blocks|.
  void add(const Field& force, const Field& links, Fields left, Fields right, const LocalBlocks& blocks,
           double log_weight);

  double log_determinant(const LocalBlocks& blocks) const;
  std::size_t workspace(std::size_t pairs) const;

 private:
  Field insertions(Fields left, Fields right, const LocalBlocks& blocks, double log_weight) const;

  Space links_space_;
  Parameters parameters_;
  ShellPlan plan_;
};

}  // namespace trefoil::twisted_clover
