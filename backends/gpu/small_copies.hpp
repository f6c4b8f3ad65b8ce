// Copies so small that their latency is all that they cost. A kernel has far less of it than a card's copy engine.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "trefoil/sdk/launch.hpp"

namespace trefoil {

inline constexpr int copy_threads = 256;

/// to[i] = from[i], or `value` if `from` is null.
template <class Word>
__global__ void copy_words(Word* to, const Word* from, const Word value, const unsigned count) {
  sdk::vendor::await_earlier_kernels();
  const unsigned i = blockIdx.x * copy_threads + threadIdx.x;
  if (i < count) to[i] = from != nullptr ? from[i] : value;
}

/// Copies within the device, or fills if `from` is null. Returns false if that is better left to the runtime.
inline bool try_small_copy(const Backend& backend, void* to, const void* from, unsigned char value, std::size_t bytes) {
  constexpr std::size_t most_bytes = std::size_t{1} << 25U;
  const auto addresses = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  if (bytes == 0 || bytes > most_bytes || (addresses | bytes) % sizeof(uint4) != 0) return false;
  const auto count = static_cast<unsigned>(bytes / sizeof(uint4));
  const unsigned word = value * 0x01010101U;
  sdk::launch_blocks<copy_words<uint4>>(backend, {(count + copy_threads - 1) / copy_threads, copy_threads},
                                        static_cast<uint4*>(to), static_cast<const uint4*>(from),
                                        make_uint4(word, word, word, word), count);
  return true;
}

struct Parcel {
  static constexpr int most_pieces = 4;

  const double2* from[most_pieces];
  double2* to[most_pieces];
  unsigned counts[most_pieces];
  std::uint64_t ticket;
};

/// Copies the pieces into host memory, and then shows the ticket there.
template <int Pieces>
__global__ void deliver_parcel(const Parcel parcel, volatile std::uint64_t* delivered) {
  sdk::vendor::await_earlier_kernels();
  TREFOIL_UNROLL
  for (int n = 0; n < Pieces; ++n) {
    for (unsigned i = threadIdx.x; i < parcel.counts[n]; i += blockDim.x) parcel.to[n][i] = parcel.from[n][i];
  }
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) *delivered = parcel.ticket;
}

/// Backend::deliver and Backend::await_delivery. The host watches a ticket number in its own memory.
class Deliveries {
 public:
  explicit Deliveries(Backend& backend)
      : backend_(backend),
        delivered_(reinterpret_cast<std::uint64_t*>(backend.pool(Memory::staging).take(sizeof(std::uint64_t)))) {
    *delivered_ = 0;
  }
  Deliveries(const Deliveries&) = delete;
  Deliveries& operator=(const Deliveries&) = delete;
  ~Deliveries() {
    backend_.pool(Memory::staging).give_back(reinterpret_cast<std::byte*>(delivered_), sizeof(std::uint64_t));
  }

  std::uint64_t send(std::byte* to, std::span<const Buffer> from) {
    constexpr int threads = 64;
    for (std::size_t next = 0; next < from.size();) {
      Parcel parcel{{}, {}, {}, ++tickets_};
      for (int n = 0; n < Parcel::most_pieces && next < from.size(); ++n, ++next) {
        parcel.from[n] = from[next].as<double2>();
        parcel.to[n] = reinterpret_cast<double2*>(to);
        parcel.counts[n] = static_cast<unsigned>(from[next].size() / sizeof(double2));
        to += from[next].size();
      }
      sdk::launch_blocks<deliver_parcel<Parcel::most_pieces>>(backend_, {1, threads}, parcel, delivered_);
    }
    return tickets_;
  }

  /// A kernel that has failed delivers nothing, so now and then it asks the queue.
  void await(std::uint64_t ticket) const {
    constexpr unsigned looks_per_query = 1U << 20U;
    auto* const stream = static_cast<sdk::vendor::Stream>(backend_.native_queue());
    for (unsigned looks = 1; *static_cast<volatile std::uint64_t*>(delivered_) < ticket; ++looks) {
      if (looks % looks_per_query == 0 && sdk::vendor::has_ended(TREFOIL_VENDOR(StreamQuery)(stream))) break;
    }
    std::atomic_thread_fence(std::memory_order_acquire);
  }

 private:
  Backend& backend_;
  std::uint64_t* delivered_;
  std::uint64_t tickets_ = 0;
};

}  // namespace trefoil
