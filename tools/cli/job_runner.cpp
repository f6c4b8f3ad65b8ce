#include "job_runner.hpp"

#include <charconv>
#include <csignal>

#include "console_log.hpp"
#include "report_file.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/file_lock.hpp"

namespace trefoil::cli {

void announce(const Context& context, const Options& options) {
  const int ranks = context.communicator().size();
  context.log().note(text("Trefoil {} on backend {} ({}), {} rank{}", version(), context.backend()->name(),
                          context.backend()->description(), ranks, ranks == 1 ? "" : "s"));
  for (const std::string& reason : context.passed_over()) {
    if (options.backend == "auto") context.log().note("  not used: " + reason);
  }
}

/// Each lock is an open file, so their number has a limit.
std::vector<std::shared_ptr<const void>> reserve_files(const Graph& graph) {
  constexpr std::size_t most_tasks = 100;
  std::vector<std::shared_ptr<const void>> reservations;
  for (const std::shared_ptr<Task>& task : graph.tasks()) {
    auto* exclusive = dynamic_cast<Exclusive*>(task.get());
    if (exclusive != nullptr && reservations.size() < most_tasks) reservations.push_back(exclusive->reserve());
  }
  return reservations;
}

Coordinate parse_coordinate(const std::string& option, const std::string& value) {
  Coordinate x{};
  const char* next = value.data();
  const char* const end = next + value.size();
  for (int d = 0; d < dimensions; ++d) {
    next = std::from_chars(next, end, x[d]).ptr;
    const bool last = d + 1 == dimensions;
    if (x[d] < 1 || (last ? next != end : next == end || *next != ',')) {
      throw InputError(text("{} {}: expected four positive integers X,Y,Z,T", option, value));
    }
    if (!last) ++next;
  }
  return x;
}

ContextOptions context_options(const Options& options, const Processes& processes) {
  ContextOptions result{options.backend, options.plugin_folders, {processes}};
  result.device = options.device;
  if (options.device_gib) result.absent_device_bytes = static_cast<std::size_t>(*options.device_gib * 0x1p30);
  if (processes->rank() == 0) result.log = std::make_shared<ConsoleLog>(options.quiet);
  if (!options.grid.empty()) result.partition.grid = parse_coordinate("--grid", options.grid);
  for (const char axis : options.forced_halos) {
    const std::size_t direction = axis_names.find(axis);
    if (direction >= dimensions) {
      throw InputError(text("--force-halos {}: expected letters of xyzt", options.forced_halos));
    }
    result.partition.forced_halos[direction] = true;
  }
  return result;
}

Job with_assignments(Job job, const Options& options) {
  for (const std::string& assignment : options.assignments) job.set(assignment);
  return job;
}

void run_and_report(Context& context, Job job, const Options& options, const std::function<void(Json&)>& amend_report) {
  Graph graph(context, std::move(job), Residence::while_needed);
  const auto reservations = reserve_files(graph);
  std::optional<ReportFile> file;
  fail_together(context.communicator(), [&] {
    if (!options.report.empty() && context.communicator().rank() == 0) file.emplace(options.report, graph);
  });
  announce(context, options);
  RunResult result = file ? run(graph, [&](const Json& report) { file->keep(report); }) : run(graph);
  // Past its limit of processor time, a process gets this signal every second, and only the report is left to write.
  static_cast<void>(std::signal(SIGXCPU, SIG_IGN));
  if (amend_report) amend_report(result.report);
  try {
    if (file) file->finish(result.report);
  } catch (const std::system_error& error) {
    if (!result.failure) throw;
    context.log().warn(error.what());
  }
  if (result.failure) std::rethrow_exception(result.failure);
}

}  // namespace trefoil::cli
