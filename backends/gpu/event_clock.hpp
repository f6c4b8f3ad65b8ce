// Times a GPU's queue by events, so that work counts where it was queued, and not where the host next waits.
#pragma once

#include <deque>
#include <vector>

#include "trefoil/field/backend.hpp"
#include "trefoil/sdk/target.hpp"

namespace trefoil {

class EventClock final : public QueueClock {
 public:
  explicit EventClock(sdk::vendor::Stream stream) : stream_(stream) {}

  ~EventClock() override {
    for (const Event event : all_) static_cast<void>(TREFOIL_VENDOR(EventDestroy)(event));
  }

  void start() override {
    constexpr std::size_t most_queued = 64;  // The oldest of so many has long ended, so it costs no wait.
    if (queued_.size() >= most_queued) add_oldest();
    const Interval& interval = open_.emplace_back(Interval{new_event(), new_event()});
    sdk::vendor::check(TREFOIL_VENDOR(EventRecord)(interval.start, stream_), "recording an event");
  }

  void stop() noexcept override {
    static_cast<void>(TREFOIL_VENDOR(EventRecord)(open_.back().stop, stream_));  // A failure shows in the next launch.
    queued_.push_back(open_.back());
    open_.pop_back();
  }

  double seconds() override {
    while (!queued_.empty()) add_oldest();
    return seconds_;
  }

 private:
  using Event = sdk::vendor::Event;

  struct Interval {
    Event start, stop;
  };

  Event new_event() {
    Event event{};
    if (spare_.empty()) {
      sdk::vendor::check(TREFOIL_VENDOR(EventCreate)(&event), "creating an event");
      all_.push_back(event);
    } else {
      event = spare_.back();
      spare_.pop_back();
    }
    return event;
  }

  /// After a fault of the device it adds nothing, so that the report of that fault can still be written.
  void add_oldest() {
    const Interval interval = queued_.front();
    queued_.pop_front();
    float milliseconds = 0;
    static_cast<void>(TREFOIL_VENDOR(EventSynchronize)(interval.stop));
    static_cast<void>(TREFOIL_VENDOR(EventElapsedTime)(&milliseconds, interval.start, interval.stop));
    seconds_ += milliseconds / 1e3;
    spare_.insert(spare_.end(), {interval.start, interval.stop});
  }

  sdk::vendor::Stream stream_;
  std::vector<Event> all_;
  std::vector<Event> spare_;
  std::vector<Interval> open_;
  std::deque<Interval> queued_;
  double seconds_ = 0;
};

}  // namespace trefoil
