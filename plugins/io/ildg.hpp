// Gauge fields in LIME files: ILDG, and SciDAC, which has the same data under other records.
#pragma once

#include "gauge_header.hpp"
#include "lime.hpp"
#include "output_file.hpp"

namespace trefoil::io {

/// Of the file's first field. `lattice` serves if the file states no extents.
GaugeHeader read_ildg_header(const LimeFile& file, const std::optional<Coordinate>& lattice);

/// ILDG inside SciDAC, with the plaquette in tmLQCD's record xlf-info.
Checksum write_ildg(OutputFile& file, const Field& links, Encoding encoding, double plaquette);

}  // namespace trefoil::io
