#include "waves.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>
#include <deque>
#include <random>
#include <string_view>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulated {
namespace {

using boost::context::fiber;

/// A fiber that runs one thread of each block.
class Thread {
 public:
  enum class State : std::uint8_t { ready, at_barrier, at_exchange, done };

  Thread()
      : other_(std::allocator_arg, boost::context::protected_fixedsize_stack(stack_bytes),
               [this](fiber&& caller) { return serve(std::move(caller)); }) {}

  void run() {
    running = this;
    threadIdx = index;
    other_ = std::move(other_).resume();
  }

  void pause(State reason) {
    state = reason;
    other_ = std::move(other_).resume();
  }

  static inline Thread* running = nullptr;
  static inline const std::function<void()>* body = nullptr;

  State state = State::done;
  dim3 index;
  std::uint64_t offered = 0, received = 0;
  int wanted_lane = 0;

 private:
  static constexpr std::size_t stack_bytes = std::size_t{1} << 17U;

  [[noreturn]] fiber serve(fiber&& caller) {
    other_ = std::move(caller);
#if defined(__SSE__)
    constexpr unsigned flush_subnormals = 0x8040;  // Each fiber has its own control word.
    _mm_setcsr(_mm_getcsr() | flush_subnormals);
#endif
    for (;;) {
      (*body)();
      pause(State::done);
    }
  }

  fiber other_;  ///< The thread while the scheduler runs, and the reverse.
};

using State = Thread::State;

class Block {
 public:
  void run(bool reversed) {
    size_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    while (std::ssize(threads_) < size_) threads_.emplace_back();
    for (int n = 0; n < size_; ++n) {
      threads_[n].index = {n % blockDim.x, n / blockDim.x % blockDim.y, n / blockDim.x / blockDim.y};
      threads_[n].state = State::ready;
    }
    const int waves = (size_ + warpSize - 1) / warpSize;
    do {
      for (int n = 0; n < waves; ++n) run_wave(warpSize * (reversed ? waves - 1 - n : n), reversed);
    } while (release_barrier());
  }

 private:
  void run_wave(int first, bool reversed) {
    const int lanes = std::min(warpSize, size_ - first);
    do {
      for (int n = 0; n < lanes; ++n) {
        Thread& thread = threads_[first + (reversed ? lanes - 1 - n : n)];
        if (thread.state == State::ready) thread.run();
      }
    } while (exchange(first, lanes));
  }

  bool exchange(int first, int lanes) {
    for (int n = first; n < first + lanes; ++n) {
      Thread& thread = threads_[n];
      if (thread.state != State::at_exchange) continue;
      const bool answers =
          thread.wanted_lane < lanes && threads_[first + thread.wanted_lane].state == State::at_exchange;
      thread.received = answers ? threads_[first + thread.wanted_lane].offered : ~std::uint64_t{0};
    }
    return release(first, first + lanes, State::at_exchange);
  }

  bool release_barrier() { return release(0, size_, State::at_barrier); }

  bool release(int first, int end, State waiting) {
    bool any = false;
    for (int n = first; n < end; ++n) {
      if (threads_[n].state != waiting) continue;
      threads_[n].state = State::ready;
      any = true;
    }
    return any;
  }

  std::deque<Thread> threads_;
  int size_ = 0;
};

}  // namespace

void run_kernel(dim3 grid, dim3 block, const std::function<void()>& thread) {
  static Block fibers;
  static std::minstd_rand orders;  // NOLINT(bugprone-random-generator-seed): a failure has to repeat
  bool reversed = orders() % 2 == 0;
  gridDim = grid;
  blockDim = block;
  Thread::body = &thread;
  const unsigned blocks = grid.x * grid.y * grid.z;
  for (unsigned n = blocks; n-- > 0;) {
    blockIdx = {n % grid.x, n / grid.x % grid.y, n / grid.x / grid.y};
    fibers.run(reversed = !reversed);
  }
}

bool omits(const char* call) {
  const char* omitted = std::getenv("EMULATED_HIP_OMITS");
  return omitted != nullptr && std::string_view(omitted) == call;
}

}  // namespace emulated

using emulated::Thread;

void __syncthreads() {  // NOLINT(bugprone-reserved-identifier)
  static const bool omitted = emulated::omits("__syncthreads");
  if (!omitted) Thread::running->pause(Thread::State::at_barrier);
}

std::uint64_t emulated_exchange(std::uint64_t value, int lane) {
  Thread& thread = *Thread::running;
  thread.offered = value;
  thread.wanted_lane = lane;
  thread.pause(Thread::State::at_exchange);
  return thread.received;
}
