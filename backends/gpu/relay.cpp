#include "relay.hpp"

#include <algorithm>
#include <cstring>

#include "../common/host_threads.hpp"
#include "trefoil/field/memory_pool.hpp"

namespace trefoil {
namespace {

constexpr int most_copying_threads = 16;  // They are enough to outrun the bus.
constexpr std::size_t slot_bytes = std::size_t{1} << 23U;
constexpr std::size_t thread_share = std::size_t{1} << 17U;

constexpr std::size_t parts_of(std::size_t bytes, std::size_t part) { return (bytes + part - 1) / part; }

}  // namespace

Relay::Relay(MemoryPool& pinned, const Communicator& communicator)
    : pinned_(pinned), threads_(std::min(thread_count(communicator), most_copying_threads)) {}

Relay::~Relay() {
  if (memory_ != nullptr) pinned_.give_back(memory_, slots * slot_bytes);
}

std::byte* Relay::memory_of(int slot) {
  if (memory_ == nullptr) memory_ = pinned_.take(slots * slot_bytes);
  return memory_ + slot * slot_bytes;
}

/// The bus idles while the host copies one chunk, so there should be many. Yet each costs some microseconds to start,
/// and should employ all threads.
std::size_t Relay::chunk_for(std::size_t bytes) const {
  constexpr std::size_t wanted_chunks = 16;
  const std::size_t round = threads_ * thread_share;
  return std::min(parts_of(bytes, wanted_chunks * round) * round, slot_bytes);
}

void Relay::copy_on_host(std::byte* to, const std::byte* from, std::size_t bytes) const {
#pragma omp parallel for num_threads(threads_) schedule(dynamic)
  for (std::size_t first = 0; first < bytes; first += thread_share) {
    std::memcpy(to + first, from + first, std::min(thread_share, bytes - first));
  }
}

void Relay::upload(std::byte* device, const std::byte* host, std::size_t bytes) {
  const std::size_t chunk = chunk_for(bytes);
  int slot = 0;
  for (std::size_t first = 0; first < bytes; first += chunk, slot = (slot + 1) % slots) {
    const std::size_t size = std::min(chunk, bytes - first);
    await(slot);
    copy_on_host(memory_of(slot), host + first, size);
    start(slot, device + first, memory_of(slot), size);
  }
  for (slot = 0; slot < slots; ++slot) await(slot);
}

void Relay::download(std::byte* host, const std::byte* device, std::size_t bytes) {
  const std::size_t chunk = chunk_for(bytes);
  const auto fetch = [&](int slot, std::size_t first) {
    if (first < bytes) start(slot, memory_of(slot), device + first, std::min(chunk, bytes - first));
  };
  for (int slot = 0; slot < slots; ++slot) fetch(slot, slot * chunk);
  int slot = 0;
  for (std::size_t first = 0; first < bytes; first += chunk, slot = (slot + 1) % slots) {
    await(slot);
    copy_on_host(host + first, memory_of(slot), std::min(chunk, bytes - first));
    fetch(slot, first + slots * chunk);
  }
}

}  // namespace trefoil
