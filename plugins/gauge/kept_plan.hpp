// The ShellPlan of a service, which is not tied to one lattice.
#pragma once

#include <optional>

#include "trefoil/sdk/shell.hpp"

namespace trefoil {

class KeptPlan {
 public:
  /// It keeps the plan of the last call.
  ShellPlan& of(const Space& links, int depth) const {
    if (!plan_ || plan_->lattice() != *links.lattice || plan_->depth() != depth) plan_ = sdk::shell_plan(links, depth);
    return *plan_;
  }

 private:
  mutable std::optional<ShellPlan> plan_;
};

}  // namespace trefoil
