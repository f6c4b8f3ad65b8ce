// Blocks of host memory, and how much of it the process has and may take.
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>

#include "trefoil/core/format.hpp"
#include "trefoil/field/memory_pool.hpp"

namespace trefoil {
namespace {

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kibibyte = 1024;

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
std::size_t kernel_figure(const std::string& path, const std::string& label, std::size_t scale, std::size_t otherwise) {
  std::ifstream file(path);
  for (std::string word; word != label && file >> word;) {
  }
  std::size_t figure = 0;
  return file >> figure ? figure * scale : otherwise;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

}  // namespace

MemoryPool::Allocator MemoryPool::host_allocator() {
  return {allocate_host, [](std::byte* block) { std::free(block); }};
}

/// A line is "0::/group" in version 2, and "7:memory:/group" in version 1. Cached files do not count as used.
std::size_t control_group_memory(const std::string& root) {
  std::size_t least = unlimited;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, name;
       std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, name);) {
    const bool unified = controllers.empty();
    if (!unified && controllers != "memory") continue;
    for (std::filesystem::path group = name;; group = group.parent_path()) {
      const std::string files = text("{}/sys/fs/cgroup/{}{}/memory.", root, controllers, group.string());
      least = std::min(least, left_of(kernel_figure(files + (unified ? "max" : "limit_in_bytes"), "", 1, unlimited),
                                      kernel_figure(files + "stat", unified ? "anon" : "total_rss", 1, 0)));
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

std::size_t available_host_memory() {
  rlimit address_space{unlimited, unlimited};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({kernel_figure("/proc/meminfo", "MemAvailable:", kibibyte, unlimited), control_group_memory(),
                   left_of(address_space.rlim_cur, kernel_figure("/proc/self/status", "VmSize:", kibibyte, 0))});
}

std::size_t resident_memory() { return kernel_figure("/proc/self/status", "VmRSS:", kibibyte, 0); }
std::size_t peak_resident_memory() { return kernel_figure("/proc/self/status", "VmHWM:", kibibyte, 0); }

}  // namespace trefoil
