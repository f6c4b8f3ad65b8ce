// Running a job.
#pragma once

#include <exception>

#include "trefoil/graph.hpp"

namespace trefoil {

struct RunResult {
  Json report;                 ///< As schemas/report.json describes; it covers the tasks that started.
  std::exception_ptr failure;  ///< What stopped the run; null if all tasks finished.
};

/// Loads the inputs and runs the tasks in order, up to the first that fails. Throws only before the first task.
RunResult run(Graph& graph);

/// The release, as in "0.1.0".
const char* version();

}  // namespace trefoil
