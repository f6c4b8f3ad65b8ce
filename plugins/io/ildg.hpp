// Gauge fields in LIME files: ILDG, and SciDAC, which has the same data under other records.
#pragma once

#include "gauge_header.hpp"
#include "lime.hpp"
#include "output_file.hpp"
#include "provenance.hpp"

namespace trefoil::io {

/// Of the gauge field with the number `field`. `lattice` serves if the file states no extents.
GaugeHeader read_ildg_header(const LimeFile& file, const std::optional<Coordinate>& lattice, int field = 0);

/// Of the file's first field, from the records of Trefoil, tmLQCD or Grid.
Provenance read_ildg_provenance(const LimeFile& file);

/// ILDG inside SciDAC, with the plaquette and the trajectory in tmLQCD's record xlf-info.
Checksum write_ildg(OutputFile& file, const Field& links, Encoding encoding, double plaquette,
                    const Provenance& provenance = {});

}  // namespace trefoil::io
