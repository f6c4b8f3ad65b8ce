#include "console_log.hpp"

#include <unistd.h>

#include <iostream>
#include <utility>

namespace trefoil::cli {

ConsoleLog::ConsoleLog(bool quiet) : quiet_(quiet), terminal_(isatty(STDERR_FILENO) == 1) {}

void ConsoleLog::note(const std::string& line) {
  erase_progress();
  if (!quiet_) std::cout << line << std::endl;
}

void ConsoleLog::warn(const std::string& line) {
  erase_progress();
  std::cerr << "warning: " << line << std::endl;
}

bool ConsoleLog::wants_progress() {
  return !quiet_ && Clock::now() - last_ > std::chrono::milliseconds(terminal_ ? 100 : 10000);
}

void ConsoleLog::progress(const std::string& line) {
  erase_progress();
  std::cerr << line << (terminal_ ? "" : "\n") << std::flush;
  drawn_ = terminal_;
  last_ = Clock::now();
}

void ConsoleLog::erase_progress() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\033[K" << std::flush;
}

}  // namespace trefoil::cli
