// The things that a job does.
#pragma once

#include <cstddef>

#include "trefoil/core/component.hpp"
#include "trefoil/core/json.hpp"

namespace trefoil {

/// A node of kind "task". Its constructor binds its solvers, so that a missing ability is found before any work.
class Task : public Node {
 public:
  /// Adds the results to `report`, an object. A task that fails to converge adds what it has and throws NotConverged.
  /// One that was told to stop sets "interrupted" to true, and no later task runs.
  virtual void run(Json& report) = 0;

  /// The least temporary memory that `run` needs on this rank.
  virtual std::size_t workspace() const { return 0; }

  /// What it would take if it ran now, which is more if it makes use of spare memory. Collective.
  virtual std::size_t expected_workspace() const { return workspace(); }

  /// How many complex numbers `run` adds to the report, if they may be so many that their memory counts.
  virtual std::size_t result_count() const { return 0; }
};

}  // namespace trefoil
