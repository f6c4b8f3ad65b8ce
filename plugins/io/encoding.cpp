#include "encoding.hpp"

namespace trefoil::io {
namespace {

template <class Real>
void decode_as(const std::byte* from, std::span<Complex> to, std::endian order) {
  for (Complex& z : to) {
    z = {load_number<Real>(from, order), load_number<Real>(from + sizeof(Real), order)};
    from += 2 * sizeof(Real);
  }
}

template <class Real>
void encode_as(std::span<const Complex> from, std::byte* to, std::endian order) {
  for (const Complex& z : from) {
    store_number(to, static_cast<Real>(z.real()), order);
    store_number(to + sizeof(Real), static_cast<Real>(z.imag()), order);
    to += 2 * sizeof(Real);
  }
}

}  // namespace

void Encoding::decode(std::span<const std::byte> from, std::span<Complex> to) const {
  bits == 64 ? decode_as<double>(from.data(), to, order) : decode_as<float>(from.data(), to, order);
}

void Encoding::encode(std::span<const Complex> from, std::span<std::byte> to) const {
  bits == 64 ? encode_as<double>(from, to.data(), order) : encode_as<float>(from, to.data(), order);
}

}  // namespace trefoil::io
