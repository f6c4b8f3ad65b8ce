// Large copies between a device and pageable memory. The runtime passes those through its own pinned memory with one
// thread, which is several times slower than the bus. Here a ring of pinned slots lies between: one thread keeps the
// device's copies going, while the others fill or empty slots without waiting for each other.
#pragma once

#include <cstddef>

namespace trefoil {

class MemoryPool;

/// A derived class adds the device's part, so that the host's compiler builds the part with threads.
class Relay {
 public:
  /// The ring is larger than the cores' own caches, since a device copies slowly into lines that those hold.
  static constexpr int slots = 32;
  static constexpr std::size_t slot_bytes = std::size_t{1} << 21U;

  /// The slots come from `pinned` when they are first used.
  Relay(MemoryPool& pinned, int threads);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  virtual ~Relay();

  /// Both return when the copy is complete.
  void upload(std::byte* device, const std::byte* host, std::size_t bytes);
  void download(std::byte* host, const std::byte* device, std::size_t bytes);

 private:
  class Passage;

  static constexpr int most_threads = 16;  ///< They are enough to outrun the bus.

  /// Queues a copy into or out of a slot, after all earlier work of the device.
  virtual void start(int slot, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  /// Whether the slot's last copy has ended. Only the thread that called the relay calls these two.
  virtual bool has_ended(int slot) = 0;

  std::byte* ring();

  MemoryPool& pinned_;
  std::byte* ring_ = nullptr;
  int threads_;
};

}  // namespace trefoil
