#include "trefoil/field/memory_pool.hpp"

#include <stdexcept>

#include "trefoil/core/format.hpp"

namespace trefoil {

std::byte* MemoryPool::take(std::size_t bytes) {
  std::byte* block = nullptr;
  if (const auto found = unused_.find(bytes); found != unused_.end()) {
    block = found->second.block;
    unused_.erase(found);
    spare_ -= bytes;
  } else {
    if (allocator_.allocate == host_allocator().allocate) make_room(bytes);
    block = allocator_.allocate(bytes);
    if (block == nullptr) {
      trim();
      block = allocator_.allocate(bytes);
    }
    if (block == nullptr) {
      throw std::runtime_error(
          text("out of memory: {} more are needed, with {} in use; use more ranks or a smaller `batch`, or end what "
               "else uses this memory",
               format_bytes(static_cast<double>(bytes)), format_bytes(static_cast<double>(in_use_))));
    }
  }
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  peak_held_ = std::max(peak_held_, in_use_ + spare_);
  return block;
}

void MemoryPool::give_back(std::byte* block, std::size_t bytes) {
  in_use_ -= bytes;
  spare_ += bytes;
  // It is the first to be reused, while it is still cached.
  unused_.emplace_hint(unused_.lower_bound(bytes), bytes, Unused{block, ++returns_});
}

/// Releases the blocks that have been unused for longest, until one more of this size is within the limit.
void MemoryPool::make_room(std::size_t bytes) {
  const std::size_t peak = std::max(peak_, in_use_ + bytes);
  const std::size_t limit = peak + peak / 16;
  while (in_use_ + bytes + spare_ > limit) {
    const auto oldest = std::ranges::min_element(unused_, {}, [](const auto& entry) { return entry.second.since; });
    allocator_.release(oldest->second.block);
    spare_ -= oldest->first;
    unused_.erase(oldest);
  }
}

void MemoryPool::trim() {
  for (const auto& [bytes, unused] : unused_) allocator_.release(unused.block);
  unused_.clear();
  spare_ = 0;
}

}  // namespace trefoil
