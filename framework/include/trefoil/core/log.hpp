// Where a running job speaks.
#pragma once

#include <string>

#include "trefoil/core/component.hpp"

namespace trefoil {

/// This base class is silent.
class Log : public Component {
 public:
  /// A result or a decision, for the summary.
  virtual void note(const std::string& /*line*/) {}
  virtual void warn(const std::string& /*line*/) {}

  /// Whether it is time for `progress`, which may throw to stop the work. Cheap enough for every iteration; collective.
  virtual bool wants_progress() { return false; }
  virtual void progress(const std::string& /*line*/) {}
};

}  // namespace trefoil
