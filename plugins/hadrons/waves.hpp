// A plane wave is a product of one factor for each direction, so kernels read it from short tables.
#pragma once

#include <numbers>
#include <vector>

#include "trefoil/field/lattice.hpp"

namespace trefoil::hadrons {

/// Appends exp(2 pi i n (x - origin_d) / L_d) for this rank's x along d.
inline void append_wave(std::vector<Complex>& table, const Lattice& lattice, int d, double n,
                        const Coordinate& origin) {
  for (int x = lattice.origin()[d]; x < lattice.origin()[d] + lattice.local()[d]; ++x) {
    table.push_back(std::polar(1.0, 2 * std::numbers::pi * n * (x - origin[d]) / lattice.global()[d]));
  }
}

}  // namespace trefoil::hadrons
