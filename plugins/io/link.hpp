// One link on the host: nine numbers, row by row.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "trefoil/core/types.hpp"

namespace trefoil::io {

inline constexpr std::size_t link_size = 9;

/// a b. The operator of std::complex also treats infinities, at several times the cost.
inline Complex product(const Complex& a, const Complex& b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// The conjugate of the cross product of the first two rows, which in SU(3) is the third.
inline std::array<Complex, 3> third_row(const Complex* u) {
  return {conj(product(u[1], u[5]) - product(u[2], u[4])), conj(product(u[2], u[3]) - product(u[0], u[5])),
          conj(product(u[0], u[4]) - product(u[1], u[3]))};
}

inline void rebuild_third_row(std::span<Complex> link) { std::ranges::copy(third_row(link.data()), &link[6]); }

/// Divides by a number of modulus 1.
inline void remove_phase(std::span<Complex> link, const Complex& phase) {
  for (Complex& z : link) z = product(z, conj(phase));
}

}  // namespace trefoil::io
