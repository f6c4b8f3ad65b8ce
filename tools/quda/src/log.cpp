#include "log.hpp"

#include <chrono>
#include <sstream>
#include <thread>

#include "ranks.hpp"

namespace trefoil_quda {

void Log::configure(QudaVerbosity verbosity, std::string prefix, std::FILE* file) {
  verbosity_ = verbosity;
  prefix_ = std::move(prefix);
  file_ = file;
}

void Log::say(QudaVerbosity level, const std::string& text) const {
  if (level <= verbosity_ && is_first_process()) print(text);
}

void Log::say_once(QudaVerbosity level, const std::string& text) {
  if (level <= verbosity_ && said_.insert(text).second) say(level, text);
}

void Log::print(const std::string& text) const {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) std::fprintf(file_, "%s%s\n", prefix_.c_str(), line.c_str());
  std::fflush(file_);
}

/// Most faults strike all ranks. The others wait for the first to end them, so that the message appears once.
void Log::fail(const std::string& text, int status) const {
  std::fflush(nullptr);
  if (!is_first_process()) std::this_thread::sleep_for(std::chrono::seconds(5));
  std::fprintf(stderr, "%serror: %s\n", prefix_.c_str(), text.c_str());
  end_all_processes(status);
}

}  // namespace trefoil_quda
