// What a solver node has done, for the report.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "trefoil/core/json.hpp"
#include "trefoil/core/timing.hpp"

namespace trefoil {

/// Totals over all sources and solves. Only `describe` waits for the device.
class SolverStatistics {
 public:
  /// Lives for the length of one call of `solve`: counts its sources, times it, and starts a new residual history.
  class Timer {
   public:
    Timer(SolverStatistics& statistics, std::size_t sources);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

   private:
    SolverStatistics& statistics_;
  };

  /// From now on, `seconds` are those of this backend's queue, and not of the host that fills it.
  void time_on(std::shared_ptr<Backend> backend);

  /// The relative residual of the first source. A later value for the same iteration replaces the earlier one.
  void record(int iteration, double residual);

  /// Sets `iterations`, `operator_applications`, `seconds`, `solves` and `residual_history`, if it has solved at all.
  void describe(Json& report) const;

  std::int64_t iterations = 0;
  /// To one field each, and without those of nested solvers.
  std::int64_t operator_applications = 0;

 private:
  std::int64_t solves_ = 0;
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<QueueClock> clock_ = wall_clock();  ///< With nested solvers.
  std::vector<std::pair<int, double>> history_;
  int stride_ = 1;  ///< The least distance between the points of the history, except for the last.
};

}  // namespace trefoil
