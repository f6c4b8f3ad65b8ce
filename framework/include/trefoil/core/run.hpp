// Running a job.
#pragma once

#include <exception>
#include <functional>

#include "trefoil/core/graph.hpp"

namespace trefoil {

struct RunResult {
  Json report;                 ///< As schemas/report.json describes; it covers the tasks that started.
  std::exception_ptr failure;  ///< What stopped the run; null if all tasks finished.
};

/// Loads the inputs and runs the tasks in order, up to the first that fails. Throws only before the first task.
/// Between two tasks, `keep` gets the report so far. Ranks may differ in whether they have one.
RunResult run(Graph& graph, const std::function<void(const Json&)>& keep = nullptr);

/// The steps of `run`, for a program that works on the nodes between them. The first starts the report, the second puts
/// in its tasks and returns what stopped them, and the third brings the job, the nodes and the memory up to date.
Json load_for_run(Graph& graph);
std::exception_ptr run_tasks(Graph& graph, Json& report, const std::function<void(const Json&)>& keep = nullptr);
void describe_graph(const Graph& graph, Json& report);

/// Runs the task at a JSON path into its entry of a report, and returns what stopped it. The entry has a `type`.
std::exception_ptr run_task(Context& context, Task& task, const std::string& path, Json& entry);

/// The release, as in "0.1.0".
const char* version();

}  // namespace trefoil
