#include <vector>

#include "trefoil/core/timing.hpp"

namespace trefoil {
namespace {

class WallClock final : public QueueClock {
 public:
  void start() override { open_.emplace_back(); }

  void stop() noexcept override {
    seconds_ += open_.back().seconds();
    open_.pop_back();
  }

  double seconds() override { return seconds_; }

 private:
  std::vector<Stopwatch> open_;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<QueueClock> wall_clock() { return std::make_unique<WallClock>(); }

}  // namespace trefoil
