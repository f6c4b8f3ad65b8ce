#include "monitor.hpp"

namespace trefoil::host {

void Monitor::attach(trefoil_monitor callback, void* user) {
  callback_ = callback;
  user_ = user;
  last_progress_ = {};
  for (const std::string& line : warnings_) tell(TREFOIL_WARNING, line);
}

void Monitor::warn(const std::string& line) {
  constexpr std::size_t most = 100;
  if (warnings_.size() < most) warnings_.push_back(line);
  tell(TREFOIL_WARNING, line);
}

bool Monitor::wants_progress() {
  constexpr unsigned polls_per_message = 8;  // Ranks that compared clocks in every iteration would slow it.
  if (callback_ == nullptr || (ranks_->size() > 1 && ++polls_ % polls_per_message != 0)) return false;
  return on_any_rank(Clock::now() - last_progress_ > std::chrono::milliseconds(100));
}

void Monitor::progress(const std::string& line) {
  last_progress_ = Clock::now();
  if (on_any_rank(tell(TREFOIL_PROGRESS, line))) throw Interrupted();
}

bool Monitor::tell(trefoil_message kind, const std::string& line) const {
  return callback_ != nullptr && callback_(user_, kind, line.c_str()) != 0;
}

bool Monitor::on_any_rank(bool mine) const {
  double count = mine ? 1 : 0;
  ranks_->sum({&count, 1});
  return count > 0;
}

}  // namespace trefoil::host
