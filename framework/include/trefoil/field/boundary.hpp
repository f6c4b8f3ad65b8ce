// The boundary conditions of a fermion field.
#pragma once

#include <array>

#include "trefoil/core/types.hpp"

namespace trefoil {

class Config;

/// psi(x + L_d) = phase_d psi(x), from a node's key `boundary`. Without that key, time is antiperiodic.
std::array<Complex, 4> boundary_phases(const Config& config);

}  // namespace trefoil
