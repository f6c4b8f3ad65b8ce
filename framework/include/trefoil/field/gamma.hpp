// Gamma matrices in the basis of docs/conventions.md, and their products, as in `-gamma(time_direction) * gamma5()`.
// `DynamicsKernels::multiply_spin` applies one to a field.
#pragma once

#include <span>
#include <vector>

#include "trefoil/service/dynamics.hpp"

namespace trefoil {

/// gamma_x, gamma_y, gamma_z or gamma_t, for the directions 0 to 3.
SpinMatrix gamma(int direction);

/// gamma_t gamma_x gamma_y gamma_z = diag(1, 1, -1, -1)
SpinMatrix gamma5();

/// Pauli's tau_1, tau_2 or tau_3, for the two flavours of a doublet.
SpinMatrix tau(int number);

SpinMatrix unit_matrix(int rows);

/// The Kronecker product, whose index is 4 flavour + spin. `kronecker(unit_matrix(2), gamma5())` acts on each flavour
/// of a doublet.
SpinMatrix kronecker(const SpinMatrix& flavour, const SpinMatrix& spin);

/// Throws std::invalid_argument if the sizes differ.
SpinMatrix operator*(const SpinMatrix& a, const SpinMatrix& b);
SpinMatrix operator*(Complex factor, SpinMatrix matrix);
SpinMatrix operator-(SpinMatrix matrix);

/// psi = matrix psi on the host, for the components of one site: three for each row.
void multiply_site(const SpinMatrix& matrix, std::span<Complex> psi);

}  // namespace trefoil
