#pragma once

#include "trefoil/gauge/fermion_term.hpp"

namespace trefoil::forces {

/// The term `determinant`, for an operator with AntiHermitianHops.
std::shared_ptr<ForceTerm> staggered_determinant(const Config& config);

}  // namespace trefoil::forces
