// The emulated cards, their memory and their errors.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

#include "queues.hpp"

namespace emulated {
namespace {

constexpr int devices = 2;
constexpr std::size_t device_bytes = std::size_t{4} << 30U;

thread_local hipError_t last_error = hipSuccess;
thread_local int current_device = 0;

/// The blocks of one kind of memory.
class Heap {
 public:
  hipError_t allocate(void** block, std::size_t bytes) {
    constexpr std::size_t alignment = 256;
    const auto held = lock();
    if (bytes > unused()) return fail(hipErrorMemoryAllocation);
    *block = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
    if (*block == nullptr) return fail(hipErrorMemoryAllocation);
    sizes_[static_cast<const std::byte*>(*block)] = bytes;
    used_ += bytes;
    return hipSuccess;
  }

  /// As on a card, it waits for all queues.
  hipError_t release(void* block) {
    const auto held = lock();
    finish_all_queues();
    const auto entry = sizes_.extract(static_cast<const std::byte*>(block));
    if (entry.empty()) return fail(hipErrorInvalidValue);
    used_ -= entry.mapped();
    std::free(block);
    return hipSuccess;
  }

  bool holds(const std::byte* address) const {
    const auto after = sizes_.upper_bound(address);
    return after != sizes_.begin() && address < std::prev(after)->first + std::prev(after)->second;
  }

  std::size_t unused() const { return device_bytes - used_; }

 private:
  std::map<const std::byte*, std::size_t> sizes_;
  std::size_t used_ = 0;
};

Heap on_device, pinned;

}  // namespace

hipError_t fail(hipError_t error) { return last_error = error; }

}  // namespace emulated

using namespace emulated;

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

const char* hipGetErrorString(hipError_t error) {
  constexpr const char* names[] = {"no error", "out of memory", "not ready", "invalid value", "invalid device"};
  return names[error];
}

hipError_t hipGetDeviceCount(int* count) {
  *count = devices;
  return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
  *device = current_device;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  if (device < 0 || device >= devices) return fail(hipErrorInvalidDevice);
  current_device = device;
  return hipSuccess;
}

/// The sizes are those of one die of an MI250X.
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  *properties = {device == 0 ? "emulated card 0" : "emulated card 1", "gfx90a", 110, 8 << 20};
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* address, int length, int device) {
  std::snprintf(address, length, "emulated:%d", device);
  return hipSuccess;
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* /*attributes*/, const void* /*kernel*/) { return hipSuccess; }

hipError_t hipMalloc(void** block, std::size_t bytes) { return on_device.allocate(block, bytes); }
hipError_t hipFree(void* block) { return on_device.release(block); }
hipError_t hipHostMalloc(void** block, std::size_t bytes) { return pinned.allocate(block, bytes); }
hipError_t hipHostFree(void* block) { return pinned.release(block); }

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  const auto held = lock();
  *free = on_device.unused();
  *total = device_bytes;
  return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  const auto held = lock();
  const auto* byte = static_cast<const std::byte*>(address);
  if (!on_device.holds(byte) && !pinned.holds(byte)) return fail(hipErrorInvalidValue);
  attributes->devicePointer = address;
  return hipSuccess;
}
