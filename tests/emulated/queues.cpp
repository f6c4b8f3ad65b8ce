#include "queues.hpp"

#include <chrono>
#include <deque>
#include <list>
#include <memory>

#include "waves.hpp"

using Clock = std::chrono::steady_clock;

struct EmulatedQueue {
  void finish(std::uint64_t count) {
    while (finished < count) {
      const std::function<void()> command = std::move(commands.front());
      commands.pop_front();
      ++finished;
      command();
    }
  }

  std::uint64_t queued() const { return finished + commands.size(); }

  std::deque<std::function<void()>> commands;
  std::uint64_t finished = 0;
};

/// The place in a queue at which it was last recorded.
struct EmulatedEvent {
  void await() const {
    if (queue != nullptr) queue->finish(commands);
  }

  EmulatedQueue* queue = nullptr;
  std::uint64_t commands = 0;
  std::shared_ptr<Clock::time_point> time;
};

namespace emulated {
namespace {

/// They are never freed, since an event may outlive its queue.
std::list<EmulatedQueue>& queues() {
  static std::list<EmulatedQueue> all;
  return all;
}

hipError_t queue(hipStream_t stream, std::function<void()> command) {
  if (stream == nullptr) return fail(hipErrorInvalidValue);  // Trefoil has no use for the default queue.
  const auto held = lock();
  stream->commands.push_back(std::move(command));
  return hipSuccess;
}

}  // namespace

std::unique_lock<std::mutex> lock() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

void finish_all_queues() {
  for (EmulatedQueue& each : queues()) each.finish(each.queued());
}

}  // namespace emulated

using namespace emulated;

void emulated_launch(hipStream_t stream, dim3 grid, dim3 block, std::function<void()> thread) {
  constexpr unsigned most_threads = 1024;
  const unsigned threads = block.x * block.y * block.z;
  if (threads == 0 || threads > most_threads || grid.x * grid.y * grid.z == 0) {
    fail(hipErrorInvalidValue);
  } else {
    queue(stream, [grid, block, body = std::move(thread)] { run_kernel(grid, block, body); });
  }
}

hipError_t emulated_command(hipStream_t stream, std::function<void()> command) {
  return queue(stream, std::move(command));
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind /*kind*/, hipStream_t stream) {
  return queue(stream, [=] { std::memcpy(to, from, bytes); });
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream) {
  return queue(stream, [=] { std::memset(to, value, bytes); });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  const auto held = lock();
  *stream = &queues().emplace_back();
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  const auto held = lock();
  stream->finish(stream->queued());
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) { return hipStreamSynchronize(stream); }

/// A host that polls has to see progress.
hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  static const bool omitted = omits("hipStreamWaitEvent");
  return omitted ? hipSuccess : queue(stream, [recorded = *event] { recorded.await(); });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  *event = new EmulatedEvent;
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  const auto held = lock();
  const auto time = std::make_shared<Clock::time_point>();
  stream->commands.emplace_back([time] { *time = Clock::now(); });
  *event = {stream, stream->queued(), time};
  return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  const auto held = lock();
  event->await();
  return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  const auto held = lock();
  for (const EmulatedEvent* event : {start, stop}) {
    if (event->queue == nullptr || event->queue->finished < event->commands) return fail(hipErrorNotReady);
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*stop->time - *start->time).count();
  return hipSuccess;
}
