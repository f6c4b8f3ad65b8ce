// Large copies between a device and pageable memory. The runtime passes those through its own pinned memory with one
// thread, which is several times slower than the bus. Here many threads fill or empty one slot of pinned memory while
// the device copies the others.
#pragma once

#include <cstddef>

namespace trefoil {

class Communicator;
class MemoryPool;

/// A derived class adds the device's part, so that the host's compiler builds the part with threads.
class Relay {
 public:
  static constexpr int slots = 4;

  /// The slots come from `pinned` when they are first used.
  Relay(MemoryPool& pinned, const Communicator& communicator);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  virtual ~Relay();

  /// Both return when the copy is complete.
  void upload(std::byte* device, const std::byte* host, std::size_t bytes);
  void download(std::byte* host, const std::byte* device, std::size_t bytes);

 private:
  /// Queues a copy into or out of a slot, after all earlier work of the device.
  virtual void start(int slot, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  /// Waits for the slot's last copy, if it has had one.
  virtual void await(int slot) = 0;

  std::byte* memory_of(int slot);
  std::size_t chunk_for(std::size_t bytes) const;
  void copy_on_host(std::byte* to, const std::byte* from, std::size_t bytes) const;

  MemoryPool& pinned_;
  std::byte* memory_ = nullptr;
  int threads_;
};

}  // namespace trefoil
