#include "relay.hpp"

#include <omp.h>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <exception>
#include <thread>
#include <vector>

#include "trefoil/field/memory_pool.hpp"

namespace trefoil {
namespace {

/// Stores whole cache lines without reading them first, which memcpy does only for sizes far above a piece's.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#if defined(__SSE2__)
  constexpr std::size_t line = 64;
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (const std::size_t end = bytes - (bytes - done) % line; done < end; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

/// One array on its way, in chunks of a slot's size. The host copies a chunk in pieces, which any thread may take.
class Relay::Passage {
 public:
  Passage(Relay& relay, std::byte* to, const std::byte* from, std::size_t bytes, bool upwards)
      : relay_(relay),
        ring_(relay.ring()),
        to_(to),
        from_(from),
        bytes_(bytes),
        upwards_(upwards),
        copied_((bytes + slot_bytes - 1) / slot_bytes) {}

  void run() {
    std::exception_ptr failure;
#pragma omp parallel num_threads(relay_.threads_)
    if (omp_get_thread_num() == 0) {
      try {
        drive_device(/*copies_too=*/omp_get_num_threads() <= few_threads);
      } catch (...) {
        failure = std::current_exception();
        next_ = bytes_;
      }
    } else {
      while (next_ < bytes_) {
        if (!copy_piece()) std::this_thread::yield();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{1} << 16U;
  static constexpr int few_threads = 4;

  static int slot_of(std::size_t chunk) { return static_cast<int>(chunk % slots); }
  std::size_t size_of(std::size_t chunk) const { return std::min(slot_bytes, bytes_ - chunk * slot_bytes); }
  bool is_copied(std::size_t chunk) const { return copied_[chunk] == size_of(chunk); }

  /// An upload's chunk has to be in its slot, and a download's slot has to be empty.
  bool may_start(std::size_t chunk) const {
    return upwards_ ? is_copied(chunk) : chunk < slots || is_copied(chunk - slots);
  }

  void drive_device(bool copies_too) {
    for (std::size_t started = 0; ended_ < copied_.size() || (copies_too && next_ < bytes_);) {
      if (ended_ < started && relay_.has_ended(slot_of(ended_))) {
        ++ended_;
      } else if (started < copied_.size() && may_start(started)) {
        std::byte* const slot = ring_ + slot_of(started) * slot_bytes;
        const std::size_t first = started * slot_bytes;
        relay_.start(slot_of(started), upwards_ ? to_ + first : slot, upwards_ ? slot : from_ + first,
                     size_of(started));
        ++started;
      } else if (!copies_too || !copy_piece()) {
        std::this_thread::yield();
      }
    }
  }

  /// Returns false if no piece is ready.
  bool copy_piece() {
    std::size_t first = next_;
    do {
      if (first >= bytes_ || first / slot_bytes >= ended_ + (upwards_ ? slots : 0)) return false;
    } while (!next_.compare_exchange_weak(first, first + piece_bytes));
    const std::size_t size = std::min(piece_bytes, bytes_ - first);
    std::byte* const place = ring_ + first % (slots * slot_bytes);
    copy_past_caches(upwards_ ? place : to_ + first, upwards_ ? from_ + first : place, size);
    copied_[first / slot_bytes] += size;
    return true;
  }

  Relay& relay_;
  std::byte* ring_;
  std::byte* to_;
  const std::byte* from_;
  std::size_t bytes_;
  bool upwards_;
  std::vector<std::atomic<std::size_t>> copied_;  ///< The bytes of each chunk that the host has copied.
  std::atomic<std::size_t> next_ = 0;             ///< The first byte that no thread has taken.
  std::atomic<std::size_t> ended_ = 0;            ///< The chunks that the device has copied.
};

Relay::Relay(MemoryPool& pinned, int threads) : pinned_(pinned), threads_(std::min(threads, most_threads)) {}

Relay::~Relay() {
  if (ring_ != nullptr) pinned_.give_back(ring_, slots * slot_bytes);
}

std::byte* Relay::ring() {
  if (ring_ == nullptr) ring_ = pinned_.take(slots * slot_bytes);
  return ring_;
}

void Relay::upload(std::byte* device, const std::byte* host, std::size_t bytes) {
  Passage(*this, device, host, bytes, true).run();
}

void Relay::download(std::byte* host, const std::byte* device, std::size_t bytes) {
  Passage(*this, host, device, bytes, false).run();
}

}  // namespace trefoil
