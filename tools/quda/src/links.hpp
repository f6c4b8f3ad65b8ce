#pragma once

#include "library.hpp"

namespace trefoil_quda {

/// Sets the gauge field `node` to the host's links, and returns the phases that it has divided out.
Phases receive_links(Library& library, const std::string& node, void* links, const QudaGaugeParam& param);

}  // namespace trefoil_quda
