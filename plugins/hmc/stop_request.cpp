#include "stop_request.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace trefoil::hmc {
namespace {

struct StopSignal {
  int number;
  const char* name;
  struct sigaction before = {};
};

// Handlers belong to the process, so their state does too.
std::array<StopSignal, 3> stop_signals{{{SIGTERM, "SIGTERM"}, {SIGUSR1, "SIGUSR1"}, {SIGXCPU, "SIGXCPU"}}};
std::atomic<int> received_signal = 0;
std::mutex handlers_mutex;
int living_requests = 0;

}  // namespace

StopRequest::StopRequest() {
  const std::scoped_lock lock(handlers_mutex);
  if (living_requests++ > 0) return;
  received_signal = 0;
  struct sigaction action {};
  action.sa_handler = [](int number) { received_signal = number; };
  action.sa_flags = SA_RESTART;
  for (StopSignal& signal : stop_signals) sigaction(signal.number, &action, &signal.before);
}

StopRequest::~StopRequest() {
  const std::scoped_lock lock(handlers_mutex);
  if (--living_requests > 0) return;
  for (const StopSignal& signal : stop_signals) sigaction(signal.number, &signal.before, nullptr);
}

std::string StopRequest::reason(Communicator& communicator, const std::string& own_reason) {
  std::string mine = own_reason;
  for (const StopSignal& signal : stop_signals) {
    if (signal.number == received_signal) mine = signal.name;
  }
  for (const std::string& found : communicator.gather(mine)) {
    if (!found.empty()) return found;
  }
  return "";
}

}  // namespace trefoil::hmc
