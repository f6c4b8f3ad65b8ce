// Comparisons of the backend under test with the reference plugin.
#pragma once

#include "support.hpp"

namespace trefoil::test {

/// Compares the operator "M" of `nodes` with the reference's in double: the full operator and the four Schur forms,
/// with their adjoints, in each precision. An operator that rounds its fields more often than twisted clover has as
/// many times the tolerance.
void compare_operator_with_reference(const Json& nodes, const std::string& forced_halos = "", double roundings = 1);

/// A batch of so many fields has to give the bits of its fields taken one at a time.
void check_batch(const OperatorPtr& op, std::size_t count, Adjoint adjoint);

/// Solves M x = b with the node "solver", and checks the answer with the reference operator.
SolveResult solve_and_verify(const Json& nodes, double tolerance, const std::string& forced_halos = "");

}  // namespace trefoil::test
