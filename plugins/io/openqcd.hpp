// openQCD's and DDalphaAMG's files, which have the same size and the same kind of header: four 32-bit extents and three
// times the plaquette, all little-endian, with neither a magic number nor a checksum.
//
//                extents      links
//   openQCD      t, x, y, z   [t][x][y][z, odd sites only][d = t, x, y, z][U_d(x), U_d(x - d)]
//   DDalphaAMG   t, z, y, x   [t][z][y][x][d = t, z, y, x]
#pragma once

#include "gauge_header.hpp"
#include "output_file.hpp"

namespace trefoil::io {

inline constexpr std::size_t openqcd_header_bytes = 24;

/// For a file that is long enough for the header.
bool is_openqcd_or_ddalphaamg(const InputFile& file);

/// The header, read both ways.
std::vector<GaugeHeader> read_openqcd_and_ddalphaamg_headers(const InputFile& file);

/// As read_links. A rank also reads the faces just above its box, which hold the links of its outermost even sites.
void read_openqcd_links(const SiteArray& array, const Lattice& lattice, const VisitSites& use);

/// Collective. Its temporary memory is one border of depth 1.
void write_openqcd(OutputFile& file, const Field& links, double plaquette);

}  // namespace trefoil::io
