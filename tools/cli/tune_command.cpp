// trefoil tune: chooses what to tune, and writes the job and the report.
#include <filesystem>

#include "campaign_runner.hpp"
#include "job_runner.hpp"
#include "report_file.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/gauge/tunable_chain.hpp"
#include "tuning.hpp"

namespace trefoil::cli {
namespace {

/// Earlier ones would only lead up to it.
std::optional<std::size_t> last_chain(const Graph& graph) {
  for (std::size_t n = graph.tasks().size(); n-- > 0;) {
    if (dynamic_cast<const TunableChain*>(graph.tasks()[n].get()) != nullptr) return n;
  }
  return std::nullopt;
}

void tune_job(const Job& job, const Options& options, const Processes& processes) {
  Context context(context_options(options, processes));
  Graph graph(context, job);
  const std::optional<std::string> multigrid = find_multigrid(job.document);
  const bool for_multigrid = options.multigrid || (multigrid && !options.acceptance);
  const std::optional<std::size_t> chain = for_multigrid ? std::nullopt : last_chain(graph);
  if (multigrid && !chain && last_chain(graph))
    context.log().note("tuning the multigrid; to tune the HMC, give --acceptance");
  if (!chain && options.acceptance) throw InputError(options.subject + " has no hmc task; leave out --acceptance");
  if (!chain && !multigrid) {
    throw InputError(options.subject + " has no node of type multigrid" +
                     (options.multigrid ? "" : " and no hmc task") + ", so there is nothing to tune");
  }

  const std::string output = options.output.empty()
                                 ? std::filesystem::path(options.subject).replace_extension(".tuned.json").string()
                                 : options.output;
  const auto claim = [&](const std::string& path, const char* option) {
    fail_together(*processes, [&] {
      graph.claim_file(path, option, true);
      if (processes->rank() == 0) require_writable(path);
    });
  };
  const auto write = [&](const std::string& path, const Json& value) {
    if (processes->rank() == 0) write_file(path, report_text(value));
  };
  claim(output, "--output");
  if (!options.report.empty()) claim(options.report, "--report");
  graph.require_memory();
  graph.load();

  const Tuning tuning{graph, job, options, [&](const Json& tuned) { write(output, tuned); }};
  const Json report = chain ? tune_chain(tuning, *chain) : tune_multigrid(tuning, *multigrid);
  if (!options.report.empty()) write(options.report, report);
  context.log().note("wrote " + output);
}

}  // namespace

double shared_seconds(Context& context, const std::function<void()>& work) {
  double seconds = seconds_on(*context.backend(), work);
  context.communicator().sum({&seconds, 1});
  return seconds / context.communicator().size();
}

void thermalise(Graph& graph, std::size_t task) {
  Json ignored;
  if (graph.effective_job()["tasks"][task]["type"] == "heatbath") graph.tasks()[task]->run(ignored);
}

void tune_command(const Options& options, const Processes& processes) {
  if (options.acceptance && options.multigrid)
    throw InputError("--acceptance is for an HMC, and --solves and --sources for a multigrid; tune one at a time");
  with_first_job(read_campaign(options), [&](const Job& job) { tune_job(job, options, processes); });
}

}  // namespace trefoil::cli
