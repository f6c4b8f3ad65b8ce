#include "trefoil/field/backend.hpp"

#include <cstring>

namespace trefoil {

void Backend::copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void Backend::fill_bytes(void* to, unsigned char value, std::size_t bytes) {
  if (bytes > 0) std::memset(to, value, bytes);
}

}  // namespace trefoil
