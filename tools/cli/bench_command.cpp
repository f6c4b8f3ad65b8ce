// trefoil bench: one benchmark, or the table of all.
#include <algorithm>

#include "bench_jobs.hpp"
#include "job_runner.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {
namespace {

/// A line of the table: a key of a benchmark's report, and that of the least time that the memory's bandwidth allows.
struct Figure {
  std::string name;
  const char* key = "seconds";
  const char* bound = "bound_seconds";
};

struct Run {
  Options options;
  std::vector<Figure> figures;
};

/// The other sizes follow from the lattice: half of it, a quarter of it for a coarse one, and the electrons.
std::vector<Run> all_runs(const Options& common, bool on_gpu) {
  const Coordinate lattice = benchmark_lattice(common, on_gpu);
  const auto divided = [&](int divisor) {
    Coordinate extents = lattice;
    for (int& extent : extents) extent = std::max(2, extent / (2 * divisor) * 2);
    return extents;
  };
  std::vector<Run> runs;
  const auto add = [&](const char* subject, const char* precision, std::vector<Figure> figures) -> Options& {
    Options& options = runs.emplace_back(Run{common, std::move(figures)}).options;
    options.subject = subject;
    options.precision = precision;
    if (options.subject != "cg") options.field.clear();
    return options;
  };
  for (const char* precision : {"double", "single", "half"})
    add("operator", precision, {{text("Schur, {}", precision)}});
  for (const char* precision : {"single", "half"}) {
    add("operator", precision, {{text("Schur, {}, per source of 12", precision)}}).sources = 12;
    add("operator", precision, {{text("Schur, {}, on {}", precision, to_string(divided(2)))}}).lattice =
        to_string(divided(2), ",");
  }
  add("cg", "", {{"CG, per iteration", "seconds_per_iteration", "iteration_bound_seconds"}});
  Options& fastest = add("cg", "", {{"CG to 1e-10, symmetric, degree 15"}});
  fastest.symmetric = true;
  fastest.degree = 15;
  for (const int vectors : {24, 32}) {
    for (const int sources : {1, 16}) {
      const Figure whole{text("Coarse operator, {} vectors", vectors)};
      const Figure hop{text("Coarse hop, {} vectors, 16 sources", vectors), "hop_seconds", "hop_bound_seconds"};
      Options& options = add("coarse", "", {sources == 1 ? whole : hop});
      options.lattice = to_string(divided(4), ",");
      options.vectors = vectors;
      options.sources = sources;
    }
  }
  add("multigrid", "",
      {{"Multigrid, one solve"},
       {"Multigrid, setup", "setup_seconds"},
       {"Multigrid, refresh", "refresh_seconds"},
       {"Multigrid, rebuild", "rebuild_seconds"},
       {"Setup and 12-source propagator", "setup_and_propagator_seconds"},
       {"Memory for setup and one solve", "held_bytes"}});
  add("force", "", {{"Determinant force"}});
  add("stout", "", {{"Stout step"}});
  add("flow", "", {{"Wilson flow, one step"}});
  for (const char* precision : {"double", "single", "half"})
    add("hisq", precision, {{text("HISQ hop, {}", precision)}});
  add("hisq", "single", {{"HISQ hop, single, per source of 12"}}).sources = 12;
  for (const char* precision : {"single", "half"}) add("moebius", precision, {{text("Moebius Schur, {}", precision)}});
  const int electrons = std::min(1536, 1536 * lattice[0] / benchmark_lattice({}, on_gpu)[0]);
  add("slater", "", {{"Slater sweep, delayed"}, {"Slater sweep, rank 1", "rank_one_seconds", "rank_one_bound_seconds"}})
      .assignments = {text("/tasks/0/electrons={}", electrons)};
  runs.back().options.lattice.clear();
  return runs;
}

std::string format_seconds(double seconds) {
  return seconds < 1e-2 ? text("{:.1f} us", 1e6 * seconds)
         : seconds < 1  ? text("{:.1f} ms", 1e3 * seconds)
                        : text("{:.2f} s", seconds);
}

Json row_of(const Figure& figure, const Json& report, Log& log) {
  const double value = report.at(figure.key);
  const bool bytes = std::string_view(figure.key).ends_with("bytes");
  Json row{{"name", figure.name}, {bytes ? "bytes" : "seconds", report.at(figure.key)}};
  std::string line = text("{:<38}{:>11}", figure.name, bytes ? format_bytes(value) : format_seconds(value));
  if (report.contains(figure.bound)) {
    const double bound = report[figure.bound];
    row["bound_seconds"] = bound;
    line += text("{:>11}{:>9.0f}%", format_seconds(bound), 100 * bound / value);
  }
  log.note(line);
  return row;
}

void run_all(const Options& options, const Processes& processes) {
  if (!options.precision.empty() || options.sources != 1 || options.vectors || options.symmetric || options.degree ||
      !options.assignments.empty()) {
    throw InputError(
        "each row of `all` has its own --precision, --sources, --vectors, --symmetric, --degree and --set; remove "
        "them, or name one benchmark");
  }
  const bool writes = !options.report.empty() && processes->rank() == 0;
  fail_together(*processes, [&] {
    if (writes) require_writable(options.report);
  });
  Context console(context_options(options, processes));
  const Backend& backend = *console.backend();
  const bool on_gpu = !backend.uses_host_memory();
  console.log().note(text("backend {} ({}), {}\n\n{:<38}{:>11}{:>11}{:>10}", backend.name(), backend.description(),
                          to_string(benchmark_lattice(options, on_gpu)), "", "measured", "bound", "reached"));
  Json table{{"version", 1},
             {"trefoil", version()},
             {"backend", backend.name()},
             {"device", backend.description()},
             {"ranks", processes->size()}};
  for (Run& one : all_runs(options, on_gpu)) {
    one.options.quiet = true;
    Context context(context_options(one.options, processes));
    Graph graph(context, with_assignments(benchmark_job(one.options, on_gpu), one.options));
    RunResult result = run(graph);
    if (result.failure) std::rethrow_exception(result.failure);
    lift_figures(result.report);
    for (const Figure& figure : one.figures) table["rows"].push_back(row_of(figure, result.report, console.log()));
    table["stream_gb_per_s"] = result.report["stream_gb_per_s"];
    if (writes) write_file(options.report, table.dump(2) + '\n');
  }
}

}  // namespace

void bench_command(const Options& options, const Processes& processes) {
  if (options.subject == "all") return run_all(options, processes);
  Context context(context_options(options, processes));
  Job job = benchmark_job(options, !context.backend()->uses_host_memory());
  run_and_report(context, with_assignments(std::move(job), options), options, lift_figures);
}

}  // namespace trefoil::cli
