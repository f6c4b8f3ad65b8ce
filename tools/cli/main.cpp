// The trefoil command: arguments, and the exit status.
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "commands.hpp"
#include "escape.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/launcher.hpp"
#include "trefoil/core/run.hpp"

namespace trefoil::cli {
namespace {

enum Status { done = 0, failed = 1, bad_input = 2, not_converged = 3 };

using Command = void (*)(const Options&, const Processes&);

/// NaN lies within every CLI::Range.
std::string not_nan(const std::string& word) {
  return std::isnan(std::strtod(word.c_str(), nullptr)) ? word + " is not a number" : "";
}

class Arguments {
 public:
  Arguments() {
    app_.set_version_flag("--version", std::string("trefoil ") + version());
    app_.require_subcommand(0, 1);
    app_.footer("Exit status: 0 done, 2 bad job or input, 3 not converged, 1 anything else.");
    add_plugin_path(app_);

    CLI::App& run = add("run", "Run a job", run_command, "JOB", "The job file");
    add_job_options(run);
    add_output_options(run);
    CLI::App& check = add("check", "Check a job; print it with its defaults, and the memory that it needs",
                          check_command, "JOB", "The job file");
    add_job_options(check);
    check
        .add_option("--device-memory", options_.device_gib, "Size it for a GPU of so many GiB, which need not be here")
        ->check(CLI::Range(0.001, 1e6))
        ->check(not_nan)
        ->type_name("GIB");
    add("plugins", "List what is installed, what is usable, and why not", plugins_command);
    add("describe", "Explain the keys of a node or task type", describe_command)
        .add_option("TYPE", options_.subject, "The type; without one, all are listed");

    add("schema", "Print a JSON Schema of jobs with all installed types, for editors", schema_command)
        .add_flag("--markdown", options_.markdown, "Print a reference page in its place");
    add("new-plugin", "Write a project with a small working operator", new_plugin_command, "NAME",
        "Of the folder and the type");
    add_job_options(
        add("verify", "Try the identities that the nodes of a job must obey", verify_command, "JOB", "The job file"));

    CLI::App& bench = add("bench", "Time a kernel or a solver", bench_command, "NAME",
                          "operator, cg, coarse, multigrid, force, flow, stout, shifts, trajectory, hisq, hisq-cg, "
                          "moebius, moebius-cg, slater or all");
    add_job_options(bench);
    add_output_options(bench);
    bench
        .add_option("--lattice", options_.lattice,
                    "Default: 32,32,32,64 on a GPU and 16,16,16,32 on a CPU; less for moebius")
        ->type_name("X,Y,Z,T");
    bench
        .add_option("--precision", options_.precision,
                    "Default: single, but half for cg on a GPU and double for slater")
        ->check(CLI::IsMember({"double", "single", "half"}));
    bench.add_option("--field", options_.field, "For cg. Default: standard on a GPU and hot on a CPU")
        ->check(CLI::IsMember({"standard", "hot"}));
    bench.add_option("--gauge", options_.gauge, "For shifts and trajectory: a field of the production action")
        ->type_name("FILE");
    bench.add_option("--copies", options_.copies, "Repeat that field along each axis")->type_name("X,Y,Z,T");
    bench.add_flag("--symmetric", options_.symmetric, "For cg: the symmetric Schur complement");
    bench.add_option("--degree", options_.degree, "For cg: a Chebyshev preconditioner of this degree");
    bench.add_option("--sources", options_.sources, "The fields per call")->check(CLI::Range(1, 1024));
    bench.add_option("--vectors", options_.vectors, "For coarse and multigrid. Default: 24")->check(CLI::Range(4, 96));

    CLI::App& tune =
        add("tune", "Search for faster settings of a job's HMC or multigrid", tune_command, "JOB", "The job file");
    add_job_options(tune);
    tune.add_option("-o,--output", options_.output, "The improved job. Default: JOB with the suffix .tuned.json")
        ->type_name("FILE");
    add_output_options(tune);
    tune.add_option("--acceptance", options_.acceptance,
                    "Tune the HMC, for this acceptance. Default: 0.8, in a job without multigrid")
        ->check(CLI::Range(0.3, 0.999))
        ->check(not_nan);
    const auto for_multigrid = [this](const std::string& /*value*/) { options_.multigrid = true; };
    tune.add_option("--solves", options_.solves, "For multigrid: the solves that share one setup. Default: 100")
        ->check(CLI::Range(1, 1000000000))
        ->each(for_multigrid);
    tune.add_option("--sources", options_.sources, "For multigrid: the fields per call. Default: 1")
        ->check(CLI::Range(1, 1024))
        ->each(for_multigrid);
    tune.add_option("--seconds", options_.seconds, "No trial starts after this time. Default: 600")
        ->check(CLI::PositiveNumber)
        ->check(not_nan);

    add_file_options(
        add("info", "Verify a gauge or propagator file, and say what it holds", info_command, "FILE", "The file"));
    CLI::App& convert = add("convert", "Write a gauge file in another format", convert_command, "IN", "A gauge file");
    convert.add_option("OUT", options_.output, "The file to write")->required();
    convert.add_option("--to", options_.output_format, "Default: nersc if OUT ends in .nersc, and otherwise ildg")
        ->check(CLI::IsMember({"ildg", "nersc", "openqcd"}));
    convert.add_option("--precision", options_.precision, "Default: double")
        ->check(CLI::IsMember({"double", "single"}));
    add_file_options(convert);

    add("import", "Turn an input file of tmLQCD into a job", import_command, "FILE",
        "The input of hmc_tm, invert or offline_measurement")
        .add_option("-o,--output", options_.output, "The job. Default: FILE with the suffix .json")
        ->type_name("JOB");

    CLI::App& plot = add("plot", "Draw convergence, spectra, correlators, masses, chains and times", plot_command,
                         "REPORT", "A run's report, the history file of an HMC, or a campaign's job");
    plot.add_option("OTHERS", options_.compared, "Further reports, to compare it with");
    plot.add_option("-o,--output", options_.output, "An .html or .svg file. Default: REPORT with the suffix .html")
        ->type_name("FILE");
    add_cut(plot);
    plot.add_option("--bin", options_.bin, "The neighbouring configurations in a bin of the jackknife. Default: 1")
        ->type_name("N")
        ->check(CLI::Range(1, 1000000000));
    add_assignments(plot);
    CLI::App& summary = add("summary", "Give a chain's acceptance, its means with errors, and its time per term",
                            summary_command, "HISTORY", "The history file of an HMC, or a run's report");
    add_cut(summary);
    summary.add_option("--report", options_.report, "Write the figures, as JSON")->type_name("FILE");
    CLI::App& graph = add("graph", "Print a job's stack of nodes as a tree", graph_command, "JOB", "The job file");
    graph.add_flag("--dot", options_.dot, "Print it for Graphviz");
    add_assignments(graph);
  }

  /// Null if the arguments asked only for help or the version.
  Command parse(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      throw InputError(std::string(error.what()) + "; see trefoil --help");
    }
    if (command_ == nullptr) throw InputError("name a command, such as run or check; see trefoil --help");
    return command_;
  }

  const Options& options() const { return options_; }
  bool alone() const { return alone_; }

  /// The command and the options that all ranks have to share. What counts of a job is its content, with --set applied.
  Json shared() const {
    const CLI::App& command = *app_.get_subcommands().front();
    Json given = {{"command", command.get_name()}};
    for (const CLI::Option* option : command.get_options()) {
      const std::string name = option->get_name();
      const bool own = name == "JOB" || name == "--set" || name == "--quiet" || name == "--plugin-path";
      if (!own && option->count() > 0) given[name] = option->results().back();
    }
    return given;
  }

 private:
  CLI::App& add(const char* name, const char* purpose, Command command, const char* subject = nullptr,
                const char* meaning = "") {
    CLI::App& subcommand = *app_.add_subcommand(name, purpose)->callback([this, command] { command_ = command; });
    if (subject != nullptr) subcommand.add_option(subject, options_.subject, meaning)->required();
    add_plugin_path(subcommand);
    return subcommand;
  }

  void add_plugin_path(CLI::App& command) {
    const auto add_folder = [this](const std::string& folder) { options_.plugin_folders.push_back(folder); };
    command.add_option("--plugin-path", "A further folder of plugins; may be repeated")
        ->check(CLI::ExistingDirectory)
        ->take_all()
        ->each(add_folder);
  }

  void add_machine_options(CLI::App& command) {
    command.add_option("--backend", options_.backend, "auto (the default), reference, cpu, cuda or hip")
        ->type_name("NAME");
    command
        .add_option("--device", options_.device, "The GPU to use; by default the ranks of a machine take them in turn")
        ->check(CLI::Range(0, 1023))
        ->type_name("N");
    command.add_option("--grid", options_.grid, "The ranks in each direction")->type_name("X,Y,Z,T");
    command.add_flag("--alone", alone_, "Under a launcher, work without the other processes");
  }

  void add_file_options(CLI::App& command) {
    command.add_option("--format", options_.input_format, "Of the file to read; by default its content decides")
        ->type_name("NAME");
    command.add_option("--lattice", options_.lattice, "For a file that states no extents")->type_name("X,Y,Z,T");
    add_machine_options(command);
    add_output_options(command);
  }

  void add_job_options(CLI::App& command) {
    add_machine_options(command);
    command.add_option("--force-halos", options_.forced_halos, "Exchange halos in these directions even with one rank")
        ->type_name("xyzt");
    add_assignments(command);
  }

  void add_cut(CLI::App& command) {
    command
        .add_option("--cut", options_.cut, "Leave out the first N trajectories or configurations, for thermalisation")
        ->type_name("N")
        ->check(CLI::NonNegativeNumber);
  }

  void add_assignments(CLI::App& command) {
    command.add_option("--set", options_.assignments, "Change a value of the job; may be repeated")
        ->type_name("/POINTER=VALUE")
        ->allow_extra_args(false);
  }

  void add_output_options(CLI::App& command) {
    command.add_option("--report", options_.report, "Write the report, as JSON")->type_name("FILE");
    command.add_flag("-q,--quiet", options_.quiet, "Print only warnings and errors");
  }

  CLI::App app_{"Trefoil: solvers for lattice QCD, assembled from a JSON graph.", "trefoil"};
  Options options_;
  bool alone_ = false;
  Command command_ = nullptr;
};

/// One line per fault, each led by what it is about.
std::string lines_of(const InputError& error, const std::string& subject) {
  std::string lines;
  for (const Fault& fault : error.faults()) {
    lines += printable((fault.path.empty() ? "trefoil" : subject + ": " + fault.path) + ": " + fault.message) + '\n';
  }
  return lines;
}

int execute(int count, char** words) {
  Arguments arguments;
  Processes processes;
  Status status = failed;
  std::string message;
  try {
    if (const Command command = arguments.parse(count, words)) {
      processes =
          arguments.alone() ? single_process() : join_launched_processes(Registry(arguments.options().plugin_folders));
      require_agreement(*processes, arguments.shared(), "the options");
      command(arguments.options(), processes);
    }
    return done;
  } catch (const InputError& error) {
    status = bad_input;
    message = lines_of(error, arguments.options().subject);
  } catch (const NotConverged& error) {
    status = not_converged;
    message = std::string("trefoil: not converged: ") + error.what() + '\n';
  } catch (const std::bad_alloc&) {
    message = "trefoil: out of memory on the host; use more machines, or raise `ulimit -v`\n";
  } catch (const std::exception& error) {
    message = std::string("trefoil: ") + error.what() + '\n';
  }
  if (processes && processes->size() > 1) {
    processes->abandon(status, message);
  } else if (arguments.alone() || find_launch().rank == 0 || find_launch().size == 0) {  // Rank 0 may not know.
    std::cerr << message;
  } else {
    // A launcher kills the others when one process fails, so the first needs a moment to speak.
    std::this_thread::sleep_for(std::chrono::seconds(2));
  }
  return status;
}

/// OpenBLAS reads these variables when a plugin loads it.
void configure_openblas() {
  // Trefoil uses none of its own threads, and under `ulimit -v` they would wait for memory for ever.
  setenv("OPENBLAS_NUM_THREADS", "1", /*replace=*/1);
#if defined(__x86_64__)
  // It goes by model numbers, and takes its SSE3 kernels on a processor that is newer than itself.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    setenv("OPENBLAS_CORETYPE", __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell", /*replace=*/0);
  }
#endif
}

/// Maps every field by itself. In the heap, freed fields would leave holes of a fifth of a job's memory.
void configure_malloc() {
  constexpr int least_mapped = 128 << 10;
  mallopt(M_MMAP_THRESHOLD, least_mapped);
  mallopt(M_TRIM_THRESHOLD, 16 * least_mapped);
  mallopt(M_ARENA_MAX, 1);  // Each further one takes 64 MiB of `ulimit -v`.
}

}  // namespace
}  // namespace trefoil::cli

int main(int count, char** words) {
  // A closed pipe, as after `| head`, or a limit on file sizes must not end the run before it can report.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  trefoil::cli::configure_openblas();
  trefoil::cli::configure_malloc();
  try {
    return trefoil::cli::execute(count, words);
  } catch (const std::exception& error) {
    std::cerr << "trefoil: " << error.what() << '\n';
    return trefoil::cli::failed;
  }
}
