#include "bench_jobs.hpp"

#include "job_runner.hpp"
#include "production_job.hpp"
#include "trefoil/core/format.hpp"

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

constexpr const char* multigrid_job = R"({
  "version": 1,
  "nodes": {
    "U": {"type": "gauge_start", "start": "cold", "seed": 1},
    "M": {"type": "twisted_clover", "gauge": "U", "kappa": 0.135, "mu": 0.002, "csw": 1.769},
    "mg": {"type": "multigrid", "operator": "M"},
    "solver": {"type": "even_odd", "solver": {"type": "gcr", "precision": "single", "restart": 8, "preconditioner": "mg"}}
  },
  "tasks": [
    {"type": "heatbath", "gauge": "U", "beta": 6.0, "sweeps": 200, "overrelaxation": 4, "seed": 1},
    {"type": "bench_multigrid", "gauge": "U", "operator": "M", "multigrid": "mg", "solver": "solver"}
  ]
})";

Coordinate lattice_of(const Options& options, const Coordinate& standard) {
  return options.lattice.empty() ? standard : parse_coordinate("--lattice", options.lattice);
}

/// One of the jobs above, with its lattice and its sources.
Job on_lattice(const char* job_text, const Options& options, bool on_gpu) {
  Job job = Job::parse(job_text);
  job.document["nodes"]["U"]["lattice"] = benchmark_lattice(options, on_gpu);
  job.document["tasks"].back()["sources"] = options.sources;
  return job;
}

Job operator_benchmark(const Options& options, bool on_gpu) {
  Job job = on_lattice(operator_job, options, on_gpu);
  job.document["tasks"].back()["precision"] = options.precision.empty() ? "single" : options.precision;
  return job;
}

Job cg_benchmark(const Options& options, bool on_gpu) {
  Job job = on_lattice(cg_job, options, on_gpu);
  Json& nodes = job.document["nodes"];
  nodes["S"]["symmetric"] = job.document["tasks"].back()["symmetric"] = options.symmetric;
  const std::string usual_precision = on_gpu ? "half" : "single";
  nodes["solver"]["precision"] = options.precision.empty() ? usual_precision : options.precision;
  if (options.degree) {
    nodes["solver"]["preconditioner"] = {
        {"type", "chebyshev"}, {"degree", *options.degree}, {"precision", nodes["solver"]["precision"]}};
    if (nodes["solver"]["precision"] == "half") nodes["solver"]["precision"] = "single";
  }
  // On a hot field, kappa 0.135 is a heavy quark that converges in a few dozen iterations, so that reliable updates
  // would dominate the time. This kappa takes a thousand or more, as a light quark does.
  if (options.field == "hot" || (options.field.empty() && !on_gpu)) {
    nodes["U"]["start"] = "hot";
    nodes["M"]["kappa"] = 0.17;
    job.document["tasks"].erase(0);
  }
  return job;
}

/// The benchmarks `operator` and `cg`, for the quarks that the benchmark's name starts with.
Job fermion_benchmark(const Options& options, bool on_gpu) {
  const bool solves = options.subject.ends_with("-cg");
  Job job = (solves ? cg_benchmark : operator_benchmark)(options, on_gpu);
  Json& nodes = job.document["nodes"];
  Json& task = job.document["tasks"].back();
  if (options.subject.starts_with("hisq")) {
    nodes["M"] = {{"type", "hisq"}, {"gauge", "U"}, {"mass", 0.02}};
    task["link_reals"] = !on_gpu ? 248 : options.precision == "half" ? 224 : 240;  // As the links are stored.
    solves ? task["normal"] = "S" : task["hop"] = true;
    return job;
  }
  nodes["M"] = {{"type", "moebius"}, {"gauge", "U"}, {"ls", 12}, {"m5", 1.8}, {"b5", 1.5}, {"c5", 0.5}, {"mass", 0.05}};
  nodes["U"]["lattice"] = lattice_of(options, on_gpu ? Coordinate{24, 24, 24, 48} : Coordinate{12, 12, 12, 24});
  task["link_reals"] = 96;
  return job;
}

Job coarse_benchmark(const Options& options, bool on_gpu) {
  Job job = Job::parse(R"({"version": 1, "nodes": {}, "tasks": [{"type": "bench_coarse"}]})");
  Json& task = job.document["tasks"].back();
  task["lattice"] = lattice_of(options, on_gpu ? Coordinate{8, 8, 8, 16} : Coordinate{4, 4, 4, 8});
  task["sources"] = options.sources;
  if (options.vectors) task["vectors"] = *options.vectors;
  if (!options.precision.empty()) task["precision"] = options.precision;
  return job;
}

Job force_benchmark(const Options& options, bool on_gpu) {
  if (options.sources != 1 || (!options.precision.empty() && options.precision != "double")) {
    throw InputError("a force is computed in double, for one solution; remove --sources and --precision");
  }
  Job job = on_lattice(operator_job, options, on_gpu);
  job.document["tasks"].back() = {{"type", "bench_force"}, {"gauge", "U"}, {"operator", "M"}};
  return job;
}

Job smearing_benchmark(const Options& options, bool on_gpu) {
  if (options.sources != 1 || options.vectors || (!options.precision.empty() && options.precision != "double")) {
    throw InputError("links are smeared in double, one field at a time; remove --sources, --vectors and --precision");
  }
  Job job = on_lattice(operator_job, options, on_gpu);
  job.document["nodes"].erase("M");
  job.document["tasks"].back() = {{"type", "bench_smearing"},
                                  {"gauge", "U"},
                                  {"method", options.subject},
                                  {"step", options.subject == "flow" ? 0.02 : 0.1}};
  return job;
}

Job multigrid_benchmark(const Options& options, bool on_gpu) {
  Job job = on_lattice(multigrid_job, options, on_gpu);
  Json& node = job.document["nodes"]["mg"];
  if (options.vectors) node["vectors"] = *options.vectors;
  if (!options.precision.empty()) node["precision"] = options.precision;
  return job;
}

Job on_gauge_file(const Options& options) {
  if (options.gauge.empty()) {
    throw InputError(options.subject +
                     " needs a field of the ensemble cA211.53.24, or a like one; name it with --gauge FILE");
  }
  if (!options.lattice.empty() || options.sources != 1 || options.vectors) {
    throw InputError(
        text("{} has no --lattice, --sources or --vectors; remove them, or use --copies", options.subject));
  }
  Job job = Job::parse(production_job);
  Json& field = job.document["nodes"]["U"];
  field["path"] = options.gauge;
  if (!options.copies.empty()) field["copies"] = parse_coordinate("--copies", options.copies);
  if (!options.precision.empty()) job.document["nodes"]["shifted_cg"]["precision"] = options.precision;
  return job;
}

Job trajectory_benchmark(const Options& options, bool on_gpu) {
  Job job = on_gauge_file(options);
  Json& precision = job.document["nodes"]["cg"]["precision"];
  if (on_gpu) precision = "half";
  if (!options.precision.empty()) precision = options.precision;
  return job;
}

Job shifts_benchmark(const Options& options, bool /*on_gpu*/) {
  Job job = on_gauge_file(options);
  const Json nodes = job.document["nodes"];
  job.document["nodes"] = {{"U", nodes["U"]}, {"D", nodes["D"]}, {"solver", nodes["shifted_cg"]}};
  job.document["tasks"][0] = {{"type", "bench_shifts"}, {"operator", "D"}, {"solver", "solver"}};
  return job;
}

Job slater_benchmark(const Options& options, bool /*on_gpu*/) {
  if (!options.lattice.empty() || options.sources != 1 || options.vectors) {
    throw InputError("slater has no lattice, sources or vectors; use --set /tasks/0/electrons=N or /tasks/0/walkers=N");
  }
  Job job = Job::parse(R"({"version": 1, "tasks": [{"type": "bench_slater"}]})");
  if (!options.precision.empty()) job.document["tasks"].back()["precision"] = options.precision;
  return job;
}

}  // namespace

Coordinate benchmark_lattice(const Options& options, bool on_gpu) {
  return lattice_of(options, on_gpu ? Coordinate{32, 32, 32, 64} : Coordinate{16, 16, 16, 32});
}

Job benchmark_job(const Options& options, bool on_gpu) {
  const std::map<std::string, Job (*)(const Options&, bool)> benchmarks{
      {"operator", operator_benchmark}, {"cg", cg_benchmark},
      {"coarse", coarse_benchmark},     {"multigrid", multigrid_benchmark},
      {"slater", slater_benchmark},     {"force", force_benchmark},
      {"shifts", shifts_benchmark},     {"trajectory", trajectory_benchmark},
      {"flow", smearing_benchmark},     {"stout", smearing_benchmark},
      {"hisq", fermion_benchmark},      {"hisq-cg", fermion_benchmark},
      {"moebius", fermion_benchmark},   {"moebius-cg", fermion_benchmark},
  };
  if (const auto found = benchmarks.find(options.subject); found != benchmarks.end()) {
    if (!options.subject.ends_with("cg") && (options.symmetric || options.degree || !options.field.empty())) {
      throw InputError("--symmetric, --degree and --field are for `bench cg`; remove them");
    }
    if (options.subject != "shifts" && options.subject != "trajectory" && !(options.gauge + options.copies).empty()) {
      throw InputError("--gauge and --copies are for `bench shifts` and `bench trajectory`; remove them");
    }
    return found->second(options, on_gpu);
  }
  std::vector<std::string> names{"all"};
  for (const auto& entry : benchmarks) names.push_back(entry.first);
  throw InputError(text("unknown benchmark \"{}\"; {}", options.subject, suggest(options.subject, names)));
}

void lift_figures(Json& report) {
  const Json figures = report["tasks"].back();
  for (const auto& [key, value] : figures.items()) {
    if (key != "type" && key != "seconds") report[key == "seconds_per_call" ? "seconds" : key] = value;
  }
  if (!figures.value("history", Json()).empty()) report["seconds"] = figures["history"].back()["seconds"];
}

}  // namespace trefoil::cli
