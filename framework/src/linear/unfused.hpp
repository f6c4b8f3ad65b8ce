// The operations of operator.hpp, spelled out for an operator that does not fuse them.
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil::unfused {

Scalars separate_update(const Operator& op, const SeparateUpdate& update);
void steps(const Operator& op, Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint);
void normal_steps(const Operator& op, Fields x, std::span<const Complex> weights);

}  // namespace trefoil::unfused
