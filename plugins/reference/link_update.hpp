// GaugeKernels::update, with dense matrices.
#pragma once

#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil::reference {

void update_links(const Field& links, const LinkUpdate& update);

}  // namespace trefoil::reference
