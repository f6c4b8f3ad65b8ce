// M^dagger M, for solvers that work on the normal equations.
#pragma once

#include "trefoil/operator.hpp"

namespace trefoil {

OperatorPtr normal_operator(OperatorPtr factor);

}  // namespace trefoil
