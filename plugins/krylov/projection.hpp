// The best combination of a few vectors that need not be orthogonal.
#pragma once

#include <vector>

#include "trefoil/field/field.hpp"

namespace trefoil::krylov {

/// The a for which b - sum_j a[j] images[j] is orthogonal to all `tests`, from a single sum over ranks. The matrix
/// tests^dagger images must be Hermitian and not negative. Batches and the result are ordered as for `dots`.
std::vector<Complex> project(Fields tests, Fields images, Fields b);

}  // namespace trefoil::krylov
