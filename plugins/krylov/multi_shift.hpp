// Multi-shift conjugate gradients, which the node `cg` offers.
#pragma once

#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {

/// Throws an InputError unless the operator is positive and the node has no preconditioner.
std::unique_ptr<BoundMultiShift> multi_shift_cg(const Binding& binding);

}  // namespace trefoil::krylov
