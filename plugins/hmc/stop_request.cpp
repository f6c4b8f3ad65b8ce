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
  int requests = 0;
};

// Handlers belong to the process, so their state does too.
std::array<StopSignal, 3> stop_signals{{{SIGTERM, "SIGTERM"}, {SIGUSR1, "SIGUSR1"}, {SIGXCPU, "SIGXCPU"}}};
std::atomic<int> received_signal = 0;
std::mutex handlers_mutex;
int living_requests = 0;

}  // namespace

StopRequest::StopRequest(Chain chain) : chain_(chain) {
  const std::scoped_lock lock(handlers_mutex);
  if (living_requests++ == 0) received_signal = 0;
  struct sigaction action {};
  action.sa_handler = [](int number) { received_signal = number; };
  action.sa_flags = SA_RESTART;
  for (StopSignal& signal : stop_signals) {
    if (catches(signal.number) && signal.requests++ == 0) sigaction(signal.number, &action, &signal.before);
  }
}

StopRequest::~StopRequest() {
  const std::scoped_lock lock(handlers_mutex);
  --living_requests;
  for (StopSignal& signal : stop_signals) {
    if (catches(signal.number) && --signal.requests == 0) sigaction(signal.number, &signal.before, nullptr);
  }
}

bool StopRequest::catches(int signal) const { return chain_ == Chain::running || signal != SIGTERM; }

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
