// trefoil bench: each benchmark is a job that this file writes.
#include "job_runner.hpp"
#include "trefoil/format.hpp"

namespace trefoil::cli {
namespace {

constexpr const char* operator_job = R"({
  "version": 1,
  "nodes": {
    "U": {"type": "gauge_start", "start": "hot", "seed": 1},
    "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.135, "mu": 0.002, "csw": 1.769}
  },
  "tasks": [{"type": "bench_operator", "operator": "M"}]
})";

constexpr const char* cg_job = R"({
  "version": 1,
  "nodes": {
    "U": {"type": "gauge_start", "start": "cold", "seed": 1},
    "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.135, "mu": 0.002, "csw": 1.769},
    "S": {"type": "schur", "operator": "M"},
    "solver": {"type": "cg"}
  },
  "tasks": [
    {"type": "heatbath", "gauge": "U", "beta": 6.0, "sweeps": 200, "overrelaxation": 4, "seed": 1},
    {"type": "bench_solver", "operator": "M", "normal": {"type": "normal", "operator": "S"}, "solver": "solver"}
  ]
})";

/// On a hot field, kappa 0.135 is a heavy quark that converges in a few dozen iterations, so that reliable updates
/// would dominate the time. This kappa takes a thousand or more, as a light quark does.
void use_hot_field(Json& job) {
  job["nodes"]["U"]["start"] = "hot";
  job["nodes"]["M"]["kappa"] = 0.17;
  job["tasks"].erase(0);
}

/// The figures of the last task go to the top of the report, where `seconds` is per call and source.
void lift_figures(Json& report) {
  const Json figures = report["tasks"].back();
  for (const auto& [key, value] : figures.items()) {
    if (key != "type" && key != "seconds") report[key == "seconds_per_call" ? "seconds" : key] = value;
  }
}

}  // namespace

void bench_command(const Options& options, const Processes& processes) {
  const bool is_cg = options.subject == "cg";
  if (!is_cg && options.subject != "operator") {
    throw InputError(
        text("unknown benchmark \"{}\"; {}", options.subject, suggest(options.subject, {"operator", "cg"})));
  }
  Context context(context_options(options, processes));
  const bool on_gpu = !context.backend()->uses_host_memory();
  const Coordinate standard = on_gpu ? Coordinate{32, 32, 32, 64} : Coordinate{16, 16, 16, 32};

  Job job = Job::parse(is_cg ? cg_job : operator_job);
  if (is_cg && (options.field == "hot" || (options.field.empty() && !on_gpu))) use_hot_field(job.document);
  Json& nodes = job.document["nodes"];
  Json& task = job.document["tasks"].back();
  if (is_cg) nodes["S"]["symmetric"] = task["symmetric"] = options.symmetric;
  nodes["U"]["lattice"] = options.lattice.empty() ? standard : parse_coordinate("--lattice", options.lattice);
  task["sources"] = options.sources;
  const std::string usual_precision = is_cg && on_gpu ? "half" : "single";
  (is_cg ? nodes["solver"] : task)["precision"] = options.precision.empty() ? usual_precision : options.precision;
  run_and_report(context, with_assignments(std::move(job), options), options, lift_figures);
}

}  // namespace trefoil::cli
