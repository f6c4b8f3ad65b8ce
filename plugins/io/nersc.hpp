// NERSC archive files: lines of KEY = VALUE between BEGIN_HEADER and END_HEADER, and then the links.
#pragma once

#include "gauge_header.hpp"
#include "output_file.hpp"
#include "provenance.hpp"

namespace trefoil::io {

bool is_nersc(const InputFile& file);
GaugeHeader read_nersc_header(const InputFile& file);
Provenance read_nersc_provenance(const InputFile& file);

/// With three rows, into an empty file.
Checksum write_nersc(OutputFile& file, const Field& links, Encoding encoding, double plaquette,
                     const Provenance& provenance = {});

}  // namespace trefoil::io
