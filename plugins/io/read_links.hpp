#pragma once

#include "gauge_header.hpp"

namespace trefoil::io {

/// Hands this rank's links to `use` in the order of a GaugeField, whatever the file's, and without the header's
/// boundary phases. Returns the checksum of the file's data. Collective.
Checksum read_links(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use);

}  // namespace trefoil::io
