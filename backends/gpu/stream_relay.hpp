// A Relay on a queue of CUDA or HIP.
#pragma once

#include <array>

#include "relay.hpp"
#include "trefoil/sdk/target.hpp"

namespace trefoil {

/// Whether the runtime knows nothing of this memory: it is neither the device's, nor pinned, nor managed.
inline bool is_pageable(const void* address) {
#if defined(__HIPCC__)
  hipPointerAttribute_t attributes{};
  const bool known = hipPointerGetAttributes(&attributes, address) == hipSuccess;  // Before ROCm 6, it fails.
  if (!known) static_cast<void>(hipGetLastError());
  return !known || attributes.devicePointer == nullptr;
#else
  cudaPointerAttributes attributes{};
  sdk::vendor::check(cudaPointerGetAttributes(&attributes, address), "looking up an address");
  return attributes.type == cudaMemoryTypeUnregistered;
#endif
}

class StreamRelay final : public Relay {
 public:
  StreamRelay(MemoryPool& pinned, int threads, sdk::vendor::Stream stream) : Relay(pinned, threads), stream_(stream) {
    for (sdk::vendor::Event& event : events_) {
      sdk::vendor::check(TREFOIL_VENDOR(EventCreateWithFlags)(&event, TREFOIL_VENDOR(EventDisableTiming)),
                         "creating an event");
    }
  }

  ~StreamRelay() override {
    for (const sdk::vendor::Event event : events_) static_cast<void>(TREFOIL_VENDOR(EventDestroy)(event));
  }

 private:
  void start(int slot, std::byte* to, const std::byte* from, std::size_t bytes) override {
    sdk::vendor::check(TREFOIL_VENDOR(MemcpyAsync)(to, from, bytes, TREFOIL_VENDOR(MemcpyDefault), stream_),
                       "copying memory");
    sdk::vendor::check(TREFOIL_VENDOR(EventRecord)(events_[slot], stream_), "recording an event");
  }

  bool has_ended(int slot) override { return sdk::vendor::has_ended(TREFOIL_VENDOR(EventQuery)(events_[slot])); }

  sdk::vendor::Stream stream_;
  std::array<sdk::vendor::Event, slots> events_{};
};

}  // namespace trefoil
