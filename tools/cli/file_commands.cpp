// trefoil info and trefoil convert: each is a job that this file writes.
#include <iostream>

#include "job_runner.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

/// A node or task that reads the command's file.
Json file_reader(const char* type, const Options& options) {
  Json node{{"type", type}, {"path", options.subject}};
  if (!options.input_format.empty()) node["format"] = options.input_format;
  if (!options.lattice.empty()) node["lattice"] = parse_coordinate("--lattice", options.lattice);
  return node;
}

/// The user wrote no job, so a fault names an option in place of a JSON path.
void run_file_task(const Json& task, const Options& options, const Processes& processes,
                   const std::function<void(Json&)>& use_report = nullptr) {
  Context context(context_options(options, processes));
  try {
    run_and_report(context, {{{"version", 1}, {"nodes", Json::object()}, {"tasks", Json::array({task})}}, ""}, options,
                   use_report);
  } catch (const InputError& error) {
    std::vector<Fault> faults = error.faults();
    for (Fault& fault : faults) {
      for (const std::string key : {"format", "lattice"}) {
        if (fault.path.find(key) != std::string::npos) fault.message = text("--{}: {}", key, fault.message);
      }
      fault.path.clear();
    }
    throw InputError(faults);
  }
}

void print_findings(Json findings) {
  const Json records = findings.value("records", Json::array());
  for (const char* key : {"type", "seconds", "failure", "records"}) findings.erase(key);
  for (const auto& [key, value] : findings.items()) {
    std::cout << text("{:<18}{}\n", key, value.is_string() ? value.get<std::string>() : value.dump());
  }
  if (!records.empty()) std::cout << text("\n{:>14}{:>14}  LIME record\n", "offset", "bytes");
  for (const Json& record : records) {
    std::cout << text("{:>14}{:>14}  {}\n", record["offset"].dump(), record["bytes"].dump(),
                      record["type"].get<std::string>());
  }
}

}  // namespace

void info_command(const Options& options, const Processes& processes) {
  Options without_summary = options;
  without_summary.quiet = true;
  run_file_task(file_reader("file_info", options), without_summary, processes, [&](const Json& report) {
    if (processes->rank() == 0 && !options.quiet) print_findings(report["tasks"][0]);
  });
}

void convert_command(const Options& options, const Processes& processes) {
  Json task{{"type", "save_gauge"}, {"gauge", file_reader("gauge_file", options)}, {"path", options.output}};
  if (options.output.ends_with(".nersc")) task["format"] = "nersc";
  if (!options.output_format.empty()) task["format"] = options.output_format;
  if (!options.precision.empty()) task["precision"] = options.precision;
  run_file_task(task, options, processes);
}

}  // namespace trefoil::cli
