// What the two searches of `trefoil tune` share.
#pragma once

#include <functional>
#include <optional>

#include "commands.hpp"
#include "trefoil/core/graph.hpp"

namespace trefoil::cli {

struct Tuning {
  Graph& graph;
  const Job& job;  ///< As it was written.
  const Options& options;
  std::function<void(const Json&)> save;  ///< Writes the best job so far.
};

/// The mean over ranks of the time of `work`, so that all decide alike.
double shared_seconds(Context& context, const std::function<void()>& work);

/// Runs a task if it is a heatbath. No other task runs, since it might write a file.
void thermalise(Graph& graph, std::size_t task);

/// The JSON path of the job's first multigrid.
std::optional<std::string> find_multigrid(const Json& job);

/// These return the report.
Json tune_multigrid(const Tuning& tuning, const std::string& path);
Json tune_chain(const Tuning& tuning, std::size_t task);

}  // namespace trefoil::cli
