// What a few hundred plaquettes tell of a file that cannot tell it itself. Links that are no neighbours give a mean
// near 0, so the right reading of a thermalised field has the largest one. A random field tells nothing, and passes.
//
// These functions read single links of files in the order xyzt, and are not collective.
#pragma once

#include "gauge_header.hpp"

namespace trefoil::io {

/// Throws an InputError if other extents, or another precision, suit the links clearly better than the header's.
void require_fitting_extents(const GaugeHeader& header);

/// Whether the links across the boundary in `direction` fit their neighbours clearly better when they are negated.
/// With two stored rows nothing else shows a sign, since diag(-1, -1, 1) is in SU(3).
bool has_negated_rows(const GaugeHeader& header, int direction);

/// Whether the plaquettes across the boundary in `direction` are clearly smaller than the others.
bool has_seam(const GaugeHeader& header, int direction);

}  // namespace trefoil::io
