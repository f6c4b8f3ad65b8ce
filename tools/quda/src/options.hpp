#pragma once

#include <string>

#include "fault.hpp"

namespace trefoil_quda {

/// The user's choices, which come from the environment because the host knows nothing of them.
struct Options {
  static Options from_environment();

  /// `node` with the keys that the user's file has for `role`. Another type replaces it as a whole.
  Json overridden(const char* role, Json node) const;

  std::string describe() const;

  std::string backend = "auto";
  bool host_tuning = false;
  std::string solvers_path;
  Json solvers = Json::object();
};

}  // namespace trefoil_quda
