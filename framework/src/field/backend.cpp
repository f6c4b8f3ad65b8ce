#include "trefoil/field/backend.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

namespace trefoil {

Json Traffic::since(const Traffic& earlier) const {
  return {{"halo_exchanges", halo_exchanges - earlier.halo_exchanges},
          {"halo_bytes", halo_bytes - earlier.halo_bytes},
          {"sums", sums - earlier.sums}};
}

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
