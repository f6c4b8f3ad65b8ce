// Gauge fields in LIME files: ILDG, and SciDAC, which has the same data under other records.
#pragma once

#include "gauge_header.hpp"
#include "lime.hpp"

namespace trefoil::io {

/// Of the file's first field. `lattice` serves if the file states no extents.
GaugeHeader read_ildg_header(const LimeFile& file, const std::optional<Coordinate>& lattice);

}  // namespace trefoil::io
