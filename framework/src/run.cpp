#include "trefoil/run.hpp"

#include "trefoil/format.hpp"
#include "trefoil/timing.hpp"

namespace trefoil {

Json load_for_run(Graph& graph) {
  Backend& backend = *graph.context().backend();
  graph.require_memory();
  const std::size_t expected_peak = graph.expected_peak();
  const Stopwatch watch;
  graph.load();
  backend.synchronize();
  return {{"version", 1},
          {"trefoil", version()},
          {"backend", backend.name()},
          {"device", backend.description()},
          {"ranks", graph.context().communicator().size()},
          {"job", graph.effective_job()},
          {"load_seconds", watch.seconds()},
          {"tasks", Json::array()},
          {"nodes", Json::object()},
          {"complete", graph.tasks().empty()},
          {"memory", {{"least_bytes", graph.memory().total()}, {"expected_bytes", expected_peak}}}};
}

std::exception_ptr run_tasks(Graph& graph, Json& report, const std::function<void(const Json&)>& keep) {
  Context& context = graph.context();
  report["tasks"] = Json::array();
  std::exception_ptr failure;
  bool interrupted = false;
  for (std::size_t i = 0; i < graph.tasks().size() && !failure && !interrupted; ++i) {
    if (i > 0 && keep) {
      report["complete"] = false;
      describe_graph(graph, report);
      keep(report);
    }
    const std::string type = graph.effective_job()["tasks"][i]["type"];
    context.log().note(text("\n[{}/{}] {}", i + 1, graph.tasks().size(), type));
    Json entry = {{"type", type}, {"seconds", 0}};
    const Stopwatch watch;
    try {
      const ProfileRange range(*context.backend(), text("/tasks/{}: {}", i, type));
      graph.tasks()[i]->run(entry);
      context.backend()->synchronize();
      context.log().note(text("done in {:.3g} s", watch.seconds()));
    } catch (const std::bad_alloc&) {
      entry["failure"] = "out of memory";
      failure = std::current_exception();
    } catch (const std::exception& error) {
      entry["failure"] = error.what();
      failure = std::current_exception();
    }
    interrupted = entry.value("interrupted", false);
    entry["seconds"] = watch.seconds();
    report["tasks"].push_back(std::move(entry));
  }
  report["complete"] = !failure && !interrupted;
  return failure;
}

void describe_graph(const Graph& graph, Json& report) {
  report["job"] = graph.effective_job();
  report["nodes"] = graph.node_reports();
  report["memory"]["peak_bytes"] = graph.context().backend()->pool().peak();
}

RunResult run(Graph& graph, const std::function<void(const Json&)>& keep) {
  RunResult result;
  result.report = load_for_run(graph);
  result.failure = run_tasks(graph, result.report, keep);
  describe_graph(graph, result.report);
  return result;
}

const char* version() { return TREFOIL_VERSION; }

}  // namespace trefoil
