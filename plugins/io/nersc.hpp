// NERSC archive files: lines of KEY = VALUE between BEGIN_HEADER and END_HEADER, and then the links.
#pragma once

#include "gauge_header.hpp"
#include "output_file.hpp"

namespace trefoil::io {

bool is_nersc(const InputFile& file);
GaugeHeader read_nersc_header(const InputFile& file);

/// With three rows, into an empty file.
Checksum write_nersc(OutputFile& file, const Field& links, Encoding encoding, double plaquette);

}  // namespace trefoil::io
