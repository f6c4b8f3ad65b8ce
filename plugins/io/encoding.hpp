// Numbers as files store them.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <span>

#include "trefoil/core/types.hpp"

namespace trefoil::io {

/// IEEE 754 numbers; a complex one is its real part and then its imaginary part.
struct Encoding {
  int bits = 64;
  std::endian order = std::endian::big;

  std::size_t complex_bytes() const { return bits / 4; }

  void decode(std::span<const std::byte> from, std::span<Complex> to) const;
  void encode(std::span<const Complex> from, std::span<std::byte> to) const;
};

inline bool is_finite(const Complex& z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

/// From the machine's byte order into `order`, or back. T has 4 or 8 bytes.
template <class T>
T reordered(T value, std::endian order) {
  if (order == std::endian::native) return value;
  if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(value)));
  } else {
    return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
  }
}

template <class T>
T load_number(const void* from, std::endian order) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return reordered(value, order);
}

template <class T>
void store_number(void* to, T value, std::endian order) {
  value = reordered(value, order);
  std::memcpy(to, &value, sizeof value);
}

}  // namespace trefoil::io
