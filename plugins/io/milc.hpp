// MILC version 5 files. The header has 32-bit words in either byte order: the magic number, the extents, 64 bytes of
// date, the order of the sites, and two checksums. The links follow in single precision.
#pragma once

#include "gauge_header.hpp"

namespace trefoil::io {

bool is_milc(const InputFile& file);
GaugeHeader read_milc_header(const InputFile& file);

}  // namespace trefoil::io
