// The subcommands. Each reports failure by an exception.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trefoil/field/communicator.hpp"

namespace trefoil::cli {

/// The command line.
struct Options {
  std::string subject;  ///< The job, type, benchmark or file.
  std::string backend = "auto";
  std::optional<int> device;
  std::optional<double> device_gib;
  std::string grid;
  std::string forced_halos;
  std::string report;
  std::string lattice;
  std::string precision;
  std::string output;
  std::string input_format;
  std::string output_format;
  std::string field;
  std::string gauge;
  std::string copies;
  bool symmetric = false;
  std::optional<int> degree;
  int sources = 1;
  std::optional<int> vectors;
  int solves = 100;
  int cut = 0;
  int bin = 1;
  double seconds = 600;
  std::optional<double> acceptance;
  bool multigrid = false;  ///< Whether an option for tuning a multigrid is given.
  bool quiet = false;
  bool dot = false;
  bool markdown = false;
  std::vector<std::string> compared;  ///< Further reports.
  std::vector<std::string> assignments;
  std::vector<std::string> plugin_folders;
};

using Processes = std::shared_ptr<Communicator>;

void run_command(const Options& options, const Processes& processes);
void check_command(const Options& options, const Processes& processes);
void bench_command(const Options& options, const Processes& processes);
void tune_command(const Options& options, const Processes& processes);
void verify_command(const Options& options, const Processes& processes);
void schema_command(const Options& options, const Processes& processes);
void new_plugin_command(const Options& options, const Processes& processes);
void info_command(const Options& options, const Processes& processes);
void convert_command(const Options& options, const Processes& processes);
void import_command(const Options& options, const Processes& processes);
void plot_command(const Options& options, const Processes& processes);
void summary_command(const Options& options, const Processes& processes);
void graph_command(const Options& options, const Processes& processes);
void plugins_command(const Options& options, const Processes& processes);
void describe_command(const Options& options, const Processes& processes);

}  // namespace trefoil::cli
