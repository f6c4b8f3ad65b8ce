// The summary goes to standard output. Warnings and progress go to standard error: on a terminal as one line that is
// redrawn, and otherwise as a plain line every ten seconds.
#pragma once

#include <chrono>

#include "trefoil/core/log.hpp"

namespace trefoil::cli {

class ConsoleLog final : public Log {
 public:
  explicit ConsoleLog(bool quiet);
  ~ConsoleLog() override { erase_progress(); }

  void note(const std::string& line) override;
  void warn(const std::string& line) override;
  bool wants_progress() override;
  void progress(const std::string& line) override;

 private:
  using Clock = std::chrono::steady_clock;

  void erase_progress();

  bool quiet_;
  bool terminal_;
  bool drawn_ = false;
  Clock::time_point last_ = Clock::now();
};

}  // namespace trefoil::cli
