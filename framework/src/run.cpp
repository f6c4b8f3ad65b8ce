#include "trefoil/run.hpp"

#include <chrono>

#include "trefoil/format.hpp"

namespace trefoil {

RunResult run(Graph& graph) {
  using Clock = std::chrono::steady_clock;
  const auto seconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  Context& context = graph.context();
  Backend& backend = *context.backend();
  graph.require_memory();
  const std::size_t expected_peak = graph.expected_peak();
  const auto loading = Clock::now();
  graph.load();
  backend.synchronize();

  RunResult result;
  Json& report = result.report;
  report = {{"version", 1},
            {"trefoil", version()},
            {"backend", backend.name()},
            {"device", backend.description()},
            {"ranks", context.communicator().size()},
            {"job", graph.effective_job()},
            {"load_seconds", seconds_since(loading)},
            {"tasks", Json::array()}};

  bool interrupted = false;
  for (std::size_t i = 0; i < graph.tasks().size() && !result.failure && !interrupted; ++i) {
    const std::string type = graph.effective_job()["tasks"][i]["type"];
    context.log().note(text("\n[{}/{}] {}", i + 1, graph.tasks().size(), type));
    Json entry = {{"type", type}, {"seconds", 0}};
    const auto start = Clock::now();
    try {
      graph.tasks()[i]->run(entry);
      backend.synchronize();
      context.log().note(text("done in {:.3g} s", seconds_since(start)));
    } catch (const std::exception& error) {
      entry["failure"] = error.what();
      result.failure = std::current_exception();
    }
    interrupted = entry.value("interrupted", false);
    entry["seconds"] = seconds_since(start);
    report["tasks"].push_back(std::move(entry));
  }
  report["nodes"] = graph.node_reports();
  report["complete"] = !result.failure && !interrupted;
  report["memory"] = {{"least_bytes", graph.memory().total()},
                      {"expected_bytes", expected_peak},
                      {"peak_bytes", backend.pool().peak()}};
  return result;
}

const char* version() { return TREFOIL_VERSION; }

}  // namespace trefoil
