#include "trefoil/memory_pool.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <stdexcept>

#include "trefoil/format.hpp"

namespace trefoil {
namespace {

std::byte* allocate_host(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const bool large = bytes >= huge_page;
  void* block = nullptr;
  if (posix_memalign(&block, large ? huge_page : cache_line, bytes) != 0) return nullptr;
  // A stencil walks some twenty streams at once, which small pages would break into TLB misses.
  if (large) madvise(block, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(block);
}

/// The number after `label` in a file of the kernel's, or the file's first number if the label is empty.
std::size_t kernel_figure(const char* path, const std::string& label, std::size_t unit, std::size_t otherwise) {
  std::ifstream file(path);
  for (std::string word; word != label && file >> word;) {
  }
  std::size_t figure = 0;
  return file >> figure ? figure * unit : otherwise;
}

}  // namespace

MemoryPool::Allocator MemoryPool::host_allocator() {
  return {allocate_host, [](std::byte* block) { std::free(block); }};
}

std::byte* MemoryPool::take(std::size_t bytes) {
  std::byte* block = nullptr;
  if (const auto found = unused_.find(bytes); found != unused_.end()) {
    block = found->second;
    unused_.erase(found);
    spare_ -= bytes;
  } else {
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
  unused_.emplace_hint(unused_.lower_bound(bytes), bytes, block);  // First to be reused, while it is still cached.
}

void MemoryPool::trim() {
  for (const auto& [bytes, block] : unused_) allocator_.release(block);
  unused_.clear();
  spare_ = 0;
}

std::size_t available_host_memory() {
  constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  const auto left = [](std::size_t limit, std::size_t used) { return limit - std::min(limit, used); };
  rlimit address_space{unlimited, unlimited};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({kernel_figure("/proc/meminfo", "MemAvailable:", 1024, unlimited),
                   left(kernel_figure("/sys/fs/cgroup/memory.max", "", 1, unlimited),
                        kernel_figure("/sys/fs/cgroup/memory.stat", "anon", 1, 0)),
                   left(address_space.rlim_cur, kernel_figure("/proc/self/status", "VmSize:", 1024, 0))});
}

}  // namespace trefoil
