#pragma once

#include <atomic>
#include <csignal>

#include "trefoil/communicator.hpp"

namespace trefoil::hmc {

/// While it lives, SIGTERM is a request to stop.
class StopRequest {
 public:
  StopRequest() {
    received = false;
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { received = true; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, &before_);
  }

  StopRequest(const StopRequest&) = delete;
  StopRequest& operator=(const StopRequest&) = delete;
  ~StopRequest() { sigaction(SIGTERM, &before_, nullptr); }

  /// Collective.
  static bool on_any_rank(Communicator& communicator) {
    double count = received ? 1 : 0;
    communicator.sum({&count, 1});
    return count > 0;
  }

 private:
  static inline std::atomic<bool> received = false;  ///< A signal handler can reach nothing else.
  struct sigaction before_ {};
};

}  // namespace trefoil::hmc
