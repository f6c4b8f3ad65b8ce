// Keeps freed blocks for reuse, because a device allocation costs more than a small solve's iteration.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace trefoil {

/// In host memory, where running out ends the process, it holds little more than the most that was ever in use.
class MemoryPool {
 public:
  struct Allocator {
    std::byte* (*allocate)(std::size_t bytes);  ///< Null if memory is exhausted.
    void (*release)(std::byte* block);
  };

  /// Ordinary memory, aligned for any vector register.
  static Allocator host_allocator();

  explicit MemoryPool(Allocator allocator) : allocator_(allocator) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() { trim(); }

  std::byte* take(std::size_t bytes);
  void give_back(std::byte* block, std::size_t bytes);

  /// Returns the unused blocks to the system.
  void trim();

  /// The size of all live Buffers, including those that have not been touched and so hold no memory yet.
  std::size_t declared() const { return declared_; }
  /// The part of that which is yet to be taken, without what is set aside for later tasks.
  std::size_t pending() const { return declared_ - std::min(declared_, in_use_ + postponed_); }
  void postpone(std::size_t bytes) { postponed_ = bytes; }
  std::size_t in_use() const { return in_use_; }
  std::size_t peak() const { return peak_; }
  /// The most that it has held at once, with the unused blocks.
  std::size_t peak_held() const { return peak_held_; }

 private:
  friend class Buffer;

  struct Unused {
    std::byte* block;
    std::uint64_t since;  ///< A value of `returns_`.
  };

  void make_room(std::size_t bytes);

  Allocator allocator_;
  std::multimap<std::size_t, Unused> unused_;
  std::uint64_t returns_ = 0;
  std::size_t declared_ = 0;
  std::size_t postponed_ = 0;
  std::size_t in_use_ = 0;
  std::size_t peak_ = 0;
  std::size_t spare_ = 0;  ///< In `unused_`.
  std::size_t peak_held_ = 0;
};

/// The memory that this process can still get: the least of what the machine, its control group and `ulimit -v` allow.
std::size_t available_host_memory();

/// What is left under the tightest limit of the process's control group and those above it, in version 1 or 2. The
/// kernel's files are read below `root`.
std::size_t control_group_memory(const std::string& root = "");

/// The memory of this process that is resident now, and the most that has been.
std::size_t resident_memory();
std::size_t peak_resident_memory();

}  // namespace trefoil
