// M^dagger M with the ability Factored, for solvers that work on the normal equations.
#pragma once

#include "trefoil/operator.hpp"

namespace trefoil {

OperatorPtr factored_normal(OperatorPtr factor);

}  // namespace trefoil
