// What the commands that build a graph have in common.
#pragma once

#include <functional>

#include "commands.hpp"
#include "trefoil/core/run.hpp"

namespace trefoil::cli {

/// "4,4,4,8" as the value of `option`.
Coordinate parse_coordinate(const std::string& option, const std::string& value);

/// The first rank logs to the console, and the others are silent.
ContextOptions context_options(const Options& options, const Processes& processes);

/// The job with the assignments of --set.
Job with_assignments(Job job, const Options& options);

/// The first lines of the summary.
void announce(const Context& context, const Options& options);

/// While the result lives, a second run of the job is refused.
std::vector<std::shared_ptr<const void>> reserve_files(const Graph& graph);

/// Runs a job with a summary, writes the report if one is asked for, and then throws what stopped the run.
void run_and_report(Context& context, Job job, const Options& options,
                    const std::function<void(Json&)>& amend_report = nullptr);

}  // namespace trefoil::cli
