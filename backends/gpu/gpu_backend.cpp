// The cuda and hip backends: memory and queues.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "../common/host_threads.hpp"
#include "../common/kernels.hpp"
#include "device_choice.hpp"
#include "event_clock.hpp"
#include "profiler_ranges.hpp"
#include "small_copies.hpp"
#include "stream_relay.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/sdk/target.hpp"

namespace trefoil {
namespace {

namespace vendor = sdk::vendor;
using vendor::check;

template <vendor::Status (*Allocate)(void**, std::size_t)>
std::byte* allocate(std::size_t bytes) {
  void* block = nullptr;
  const vendor::Status status = Allocate(&block, bytes);
  if (status == TREFOIL_VENDOR(ErrorMemoryAllocation)) {
    static_cast<void>(TREFOIL_VENDOR(GetLastError)());  // The pool deals with it; the next launch must not.
    return nullptr;
  }
  check(status, "allocating memory");
  return static_cast<std::byte*>(block);
}

template <vendor::Status (*Release)(void*)>
void release(std::byte* block) {
  static_cast<void>(Release(block));
}

constexpr MemoryPool::Allocator device_allocator{allocate<TREFOIL_VENDOR(Malloc)>, release<TREFOIL_VENDOR(Free)>};
constexpr MemoryPool::Allocator pinned_allocator{allocate<vendor::allocate_pinned>, release<vendor::release_pinned>};

/// Does nothing. It shows whether this build has code for the device.
__global__ void probe() {}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(Context& context)
      : Backend(device_allocator, pinned_allocator),
        device_(choose_device(context)),
        threads_(thread_count(context.communicator())) {
    check(TREFOIL_VENDOR(SetDevice)(device_), "selecting the device");
    vendor::DeviceProperties properties{};
    check(TREFOIL_VENDOR(GetDeviceProperties)(&properties, device_), "querying the device");
    description_ = std::string(properties.name) + ", " + vendor::architecture(properties);
    TREFOIL_VENDOR(FuncAttributes) attributes{};
    if (TREFOIL_VENDOR(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(probe)) !=
        TREFOIL_VENDOR(Success)) {
      throw std::runtime_error("this build has no code for " + description_ + "; rebuild for that architecture");
    }
    char address[32] = {};
    check(TREFOIL_VENDOR(DeviceGetPCIBusId)(address, sizeof(address), device_), "querying the device");
    address_ = address;
    const char* portable = std::getenv("TREFOIL_PORTABLE_KERNELS");
    portable_kernels = portable != nullptr && std::string(portable) == "1";
    for (vendor::Stream* stream : {&main_, &side_}) {
      check(TREFOIL_VENDOR(StreamCreateWithFlags)(stream, TREFOIL_VENDOR(StreamNonBlocking)), "creating a queue");
    }
    check(TREFOIL_VENDOR(EventCreateWithFlags)(&event_, TREFOIL_VENDOR(EventDisableTiming)), "creating an event");
    deliveries_.emplace(*this);
    relay_.emplace(pool(Memory::staging), threads_, main_);
  }

  ~GpuBackend() override {
    static_cast<void>(TREFOIL_VENDOR(EventDestroy)(event_));
    for (const vendor::Stream stream : {main_, side_}) static_cast<void>(TREFOIL_VENDOR(StreamDestroy)(stream));
  }

  std::string name() const override { return vendor::backend_name; }
  std::string description() const override { return description_; }
  const BlasKernels& blas() const override { return sdk_blas_kernels(); }
  const LayoutKernels& layout() const override { return sdk_layout_kernels(); }
  bool uses_host_memory() const override { return false; }
  std::string memory_name() const override { return address_; }
  int host_threads() const override { return threads_; }
  void* native_queue() const override { return main_; }
  void* native_side_queue() const override { return side_; }

  std::size_t free_memory() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(TREFOIL_VENDOR(MemGetInfo)(&free, &total), "querying the memory");
    return free;
  }

  void copy_bytes(void* to, const void* from, std::size_t bytes) override {
    constexpr std::size_t least_relayed = std::size_t{1} << 20U;
    if (bytes >= least_relayed && is_pageable(to) != is_pageable(from)) {
      const auto copy = is_pageable(from) ? &Relay::upload : &Relay::download;
      return (*relay_.*copy)(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
    }
    copy_on(to, from, bytes, main_);
    synchronize();
  }

  void queue_copy(void* to, const void* from, std::size_t bytes) override {
    if (!try_small_copy(*this, to, from, 0, bytes)) copy_on(to, from, bytes, main_);
  }

  void fill_bytes(void* to, unsigned char value, std::size_t bytes) override {
    if (bytes == 0 || try_small_copy(*this, to, nullptr, value, bytes)) return;
    check(TREFOIL_VENDOR(MemsetAsync)(to, value, bytes, main_), "filling memory");
  }

  void synchronize() override { check(TREFOIL_VENDOR(StreamSynchronize)(main_), "running kernels"); }

  std::uint64_t deliver(std::byte* to, std::span<const Buffer> from) override { return deliveries_->send(to, from); }
  void await_delivery(std::uint64_t ticket) override { deliveries_->await(ticket); }

  void side_fork() override { order(main_, side_); }
  void side_copy(void* to, const void* from, std::size_t bytes) override { copy_on(to, from, bytes, side_); }
  void side_wait() override { check(TREFOIL_VENDOR(StreamSynchronize)(side_), "copying halos"); }
  void side_join() override { order(side_, main_); }

  std::unique_ptr<QueueClock> make_clock() override { return std::make_unique<EventClock>(main_); }

  void begin_range(const char* name) override {
    if (ranges_.push != nullptr) ranges_.push(name);
  }

  void end_range() override {
    if (ranges_.pop != nullptr) ranges_.pop();
  }

  /// A copy of 1 GiB within the device, counting the bytes read and written; best of 8.
  double measure_bandwidth() override {
    constexpr std::size_t bytes = std::size_t{1} << 30U;
    constexpr int copies = 4;
    std::byte* const memory = pool().take(2 * bytes);
    fill_bytes(memory, 0x5a, 2 * bytes);
    synchronize();
    double best = 0;
    for (int repeat = 0; repeat < 8; ++repeat) {
      const double seconds = seconds_on(*this, [&] {
        for (int i = 0; i < copies; ++i) copy_on(memory, memory + bytes, bytes, main_);
      });
      best = std::max(best, 2.0 * copies * bytes / seconds);
    }
    pool().give_back(memory, 2 * bytes);
    pool().trim();
    return best;
  }

 private:
  static void copy_on(void* to, const void* from, std::size_t bytes, vendor::Stream stream) {
    if (bytes == 0) return;
    check(TREFOIL_VENDOR(MemcpyAsync)(to, from, bytes, TREFOIL_VENDOR(MemcpyDefault), stream), "copying memory");
  }

  void order(vendor::Stream earlier, vendor::Stream later) {
    check(TREFOIL_VENDOR(EventRecord)(event_, earlier), "recording an event");
    check(TREFOIL_VENDOR(StreamWaitEvent)(later, event_, 0), "waiting for an event");
  }

  int device_;
  int threads_;
  std::string description_;
  std::string address_;
  vendor::Stream main_{};
  vendor::Stream side_{};
  vendor::Event event_{};
  std::optional<Deliveries> deliveries_;  ///< Made once the device is chosen.
  std::optional<StreamRelay> relay_;      ///< Likewise.
  ProfilerRanges ranges_ = find_profiler_ranges();
};

/// Has this backend's layouts and a card's worth of memory, but no queue. What little a node's constructor allocates
/// lies on the host.
class AbsentDevice final : public Backend {
 public:
  explicit AbsentDevice(Context& context) : bytes_(context.options().absent_device_bytes.value()) {}

  std::string name() const override { return vendor::backend_name; }
  std::string description() const override { return "no card"; }
  const BlasKernels& blas() const override { return sdk_blas_kernels(); }
  const LayoutKernels& layout() const override { return sdk_layout_kernels(); }
  bool uses_host_memory() const override { return false; }
  std::size_t free_memory() const override { return bytes_; }
  std::string memory_name() const override { return "absent " + std::to_string(getpid()); }
  double measure_bandwidth() override { throw std::logic_error("there is no card to measure"); }

 private:
  std::size_t bytes_;
};

TREFOIL_SERVICE("backend", GpuBackend);
TREFOIL_SERVICE("absent_device", AbsentDevice);

}  // namespace
}  // namespace trefoil
