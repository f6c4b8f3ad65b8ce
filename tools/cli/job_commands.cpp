// trefoil run and trefoil check
#include <iostream>

#include "campaign_runner.hpp"
#include "configurations.hpp"
#include "job_runner.hpp"
#include "rehearsal.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

/// Checks the inputs, prints the job, and returns the sentences on its memory.
std::string inspect(Graph& graph, bool rehearsed) {
  const Context& context = graph.context();
  const bool absent = context.options().absent_device_bytes.has_value();
  if (rehearsed || absent) {
    context.log().warn(text("only the headers of input files were checked; without {}, their data is too",
                            absent ? "--device-memory" : "--grid"));
  } else {
    graph.check_inputs();
  }
  try {
    if (absent || !rehearsed) graph.require_memory();
  } catch (const InputError& error) {
    context.log().warn(text("on {}, {}", absent ? "that card" : "this machine", error.what()));
  }
  const std::size_t peak = rehearsed && !absent ? graph.memory().total() : graph.expected_peak();
  if (context.communicator().rank() != 0) return "";
  const auto size = [](std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  const MemoryNeed& memory = graph.memory();
  std::cout << graph.effective_job().dump(2, ' ', false, Json::error_handler_t::replace) << std::endl;
  const std::size_t program = graph.program_memory();
  std::vector<std::string> parts{size(memory.nodes) + " for nodes", size(memory.workspace) + " for work"};
  if (program > 0) parts.push_back(size(program) + " for the program and its results");
  std::string need = text("It needs {} of memory per rank on backend {}: {}.\n", size(program + memory.total()),
                          context.backend()->name(), join(parts, ", and "));
  if (peak > memory.total()) {
    need += text("With the batches of sources that fit here, its peak is {}.\n", size(program + peak));
  }
  return need;
}

Context context_to_check(const ContextOptions& setup) try {
  return Context(setup);
} catch (const BackendUnusable& error) {
  if (setup.absent_device_bytes) throw;
  throw InputError(text("{}. To size the job for a GPU that is not here, add --device-memory", error.what()));
}

}  // namespace

void run_command(const Options& options, const Processes& processes) {
  const Campaign campaign = read_campaign(options);
  Context context(context_options(options, processes));
  if (campaign.loops() || campaign.has_output()) return run_campaign(context, campaign, options);
  with_first_job(campaign, [&](const Job& job) {
    warn_of_equal_draws(campaign, job, context.registry(), context.log());
    run_and_report(context, job, options);
  });
}

/// Standard output gets the job alone, so that it can be saved beside the original and run.
void check_command(const Options& options, const Processes& processes) {
  const Campaign campaign = read_campaign(options);
  ContextOptions setup = context_options(options, processes);
  constexpr double most_ranks = 1 << 20;
  const Coordinate grid = setup.partition.grid.value_or(Coordinate{1, 1, 1, 1});
  const double ranks = 1.0 * grid[0] * grid[1] * grid[2] * grid[3];
  if (ranks > most_ranks) throw InputError(text("--grid {}: the limit is 2^20 ranks", options.grid));
  const bool rehearsed = processes->size() == 1 && ranks > 1;
  if (rehearsed) setup.partition.communicator = std::make_shared<Rehearsal>(static_cast<int>(ranks));
  Context context = context_to_check(setup);
  std::string findings;
  if (campaign.loops() || campaign.has_output()) {
    const std::size_t done =
        check_campaign(context, campaign, [&](Graph& graph) { findings = inspect(graph, rehearsed); });
    findings += text("Configurations: {} in all, and {} done.\n", campaign.size(), done);
  } else {
    with_first_job(campaign, [&](const Job& job) {
      warn_of_equal_draws(campaign, job, context.registry(), context.log());
      Graph graph(context, job, Residence::while_needed);
      findings = inspect(graph, rehearsed);
    });
  }
  if (processes->rank() == 0) std::cerr << options.subject << " is valid. " << findings;
}

}  // namespace trefoil::cli
