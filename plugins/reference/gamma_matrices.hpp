// Dense gamma matrices, in the basis of docs/conventions.md.
#pragma once

#include "host_field.hpp"

namespace trefoil::reference {

using Gamma = Eigen::Matrix<Complex, 4, 4>;
using Spinor = Eigen::Matrix<Complex, 4, 3, Eigen::RowMajor>;  ///< A row per spin.

inline std::array<Gamma, 4> gamma_matrices() {
  constexpr Complex j{0, 1};
  std::array<Gamma, 4> gamma;
  gamma[0] << 0, 0, 0, -j, /**/ 0, 0, -j, 0, /**/ 0, j, 0, 0, /**/ j, 0, 0, 0;
  gamma[1] << 0, 0, 0, -1, /**/ 0, 0, 1, 0, /**/ 0, 1, 0, 0, /**/ -1, 0, 0, 0;
  gamma[2] << 0, 0, -j, 0, /**/ 0, 0, 0, j, /**/ j, 0, 0, 0, /**/ 0, -j, 0, 0;
  gamma[3] << 0, 0, -1, 0, /**/ 0, 0, 0, -1, /**/ -1, 0, 0, 0, /**/ 0, -1, 0, 0;
  return gamma;
}

}  // namespace trefoil::reference
