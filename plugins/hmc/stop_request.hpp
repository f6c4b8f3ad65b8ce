#pragma once

#include <string>

#include "trefoil/field/communicator.hpp"

namespace trefoil::hmc {

/// While any lives, SIGTERM, SIGUSR1 and SIGXCPU ask all chains of the process to stop. The last to end gives the
/// signals back to the handlers that the first found.
class StopRequest {
 public:
  /// A chain that waits for earlier tasks leaves SIGTERM alone, since that asks for an end at once.
  enum class Chain { waiting, running };

  explicit StopRequest(Chain chain);
  StopRequest(const StopRequest&) = delete;
  StopRequest& operator=(const StopRequest&) = delete;
  ~StopRequest();

  /// The name of a signal that some rank has received, or else some rank's `own_reason`, which may be empty.
  /// Collective.
  static std::string reason(Communicator& communicator, const std::string& own_reason = "");

 private:
  bool catches(int signal) const;

  Chain chain_;
};

}  // namespace trefoil::hmc
