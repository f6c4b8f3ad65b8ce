#include "trefoil/field/backend.hpp"

#include <cstring>

namespace trefoil {

void Backend::copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void Backend::fill_bytes(void* to, unsigned char value, std::size_t bytes) {
  if (bytes > 0) std::memset(to, value, bytes);
}

std::uint64_t Backend::deliver(std::byte* to, std::span<const Buffer> from) {
  for (const Buffer& buffer : from) {
    copy_bytes(to, buffer.data(), buffer.size());
    to += buffer.size();
  }
  return 0;
}

}  // namespace trefoil
