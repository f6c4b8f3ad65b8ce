// SU(3) matrices by their first two rows. A GPU never loads or computes a third row that is then dropped.
#pragma once

#include "trefoil/sdk/link_forces.hpp"

namespace trefoil {

using sdk::LinkMatrix;
using sdk::LinkReal;
using sdk::times;
using LinkComplex = sdk::Cx<LinkReal>;
using LinkRow = sdk::Vec<LinkReal, 3>;

TREFOIL_INLINE LinkReal constant(double value) { return sdk::broadcast<LinkReal>(value); }

TREFOIL_INLINE LinkRow row_of(const LinkMatrix& u, int row) { return sdk::slice<3>(u, 3 * row); }

TREFOIL_INLINE LinkMatrix from_rows(const LinkMatrix& u) { return complete(sdk::slice<6>(u, 0)); }

/// The same for rows that are orthonormal only up to rounding, which would otherwise add up from step to step. It is
/// Gram-Schmidt to first order.
TREFOIL_STAGE static LinkMatrix from_rounded_rows(const LinkMatrix& u) {
  const LinkRow first = (1.5 - 0.5 * norm2(row_of(u, 0)).re) * row_of(u, 0);
  const LinkRow second = add_product(row_of(u, 1), -dot(first, row_of(u, 1)), first);
  return complete(concatenate(first, (1.5 - 0.5 * norm2(second).re) * second));
}

}  // namespace trefoil
