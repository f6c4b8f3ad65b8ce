#include "trefoil/core/run.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil.h"
#include "trefoil/core/format.hpp"
#include "trefoil/core/timing.hpp"

namespace trefoil {
namespace {

bool all_finite(const Json& results) {
  if (const auto* number = results.get_ptr<const Json::number_float_t*>()) return std::isfinite(*number);
  if (const auto* list = results.get_ptr<const Json::array_t*>()) return std::ranges::all_of(*list, all_finite);
  return !results.is_object() || std::all_of(results.begin(), results.end(), all_finite);
}

/// Throws NotConverged, and names the number. It spells out paths only then, since a result may have a million numbers.
void require_finite(const Json& results, const std::string& path) {
  if (all_finite(results)) return;
  if (results.is_number_float()) {
    throw NotConverged(text("the result {} is {}; the task's inputs hold NaN, or it overflows or divides by zero", path,
                            results.get<double>()));
  }
  for (const auto& [key, part] : results.items()) require_finite(part, text("{}/{}", path, key));
}

/// Runs a step unless that would take more than a twentieth of the time.
class Rationed {
 public:
  void run(const std::function<void()>& step) {
    constexpr double share = 0.05;
    if (spent_ > share * whole_.seconds()) return;
    const Stopwatch watch;
    step();
    spent_ += watch.seconds();
  }

 private:
  Stopwatch whole_;
  double spent_ = -0.1;  ///< A short job is never held back.
};

/// What `work` throws, which the task's entry then states.
std::exception_ptr failure_of(const std::function<void()>& work, Json& entry) {
  try {
    work();
    return nullptr;
  } catch (const std::bad_alloc&) {
    entry["failure"] = "out of memory";
    return std::current_exception();
  } catch (const std::exception& error) {
    entry["failure"] = error.what();
    return std::current_exception();
  }
}

std::string halo_path(const Backend& backend, const Communicator& communicator) {
  if (const Transport* transport = backend.transport_among(communicator)) return transport->name();
  if (communicator.size() == 1) return "none";
  return backend.uses_host_memory() || communicator.reaches_memory_of(backend.name()) ? "direct" : "staged";
}

}  // namespace

std::exception_ptr run_task(Context& context, Task& task, const std::string& path, Json& entry) {
  const Stopwatch watch;
  const auto work = [&] {
    const ProfileRange range(*context.backend(), text("{}: {}", path, entry["type"].get<std::string>()));
    task.run(entry);
    context.backend()->synchronize();
    require_finite(entry, path);
    context.log().note(text("done in {:.3g} s", watch.seconds()));
  };
  std::exception_ptr failure = failure_of(work, entry);
  entry["seconds"] = watch.seconds();
  return failure;
}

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
          {"halo_path", halo_path(backend, graph.context().communicator())},
          {"job", graph.effective_job()},
          {"load_seconds", watch.seconds()},
          {"tasks", Json::array()},
          {"nodes", Json::object()},
          {"complete", graph.tasks().empty()},
          {"memory",
           {{"least_bytes", graph.memory().total()},
            {"expected_bytes", expected_peak},
            {"program_bytes", graph.program_memory()}}}};
}

std::exception_ptr run_tasks(Graph& graph, Json& report, const std::function<void(const Json&)>& keep) {
  Context& context = graph.context();
  report["tasks"] = Json::array();
  std::exception_ptr failure;
  bool interrupted = false;
  Rationed description;
  for (std::size_t i = 0; i < graph.tasks().size() && !failure && !interrupted; ++i) {
    if (i > 0 && keep) {
      report["complete"] = false;
      description.run([&] { describe_graph(graph, report); });
      keep(report);
    }
    const std::string type = graph.effective_job()["tasks"][i]["type"];
    context.log().note(text("\n[{}/{}] {}", i + 1, graph.tasks().size(), type));
    Json entry = {{"type", type}, {"seconds", 0}};
    const Stopwatch loading;
    failure = failure_of([&] { graph.before_task(i); }, entry);
    report["load_seconds"] = report.value("load_seconds", 0.0) + loading.seconds();
    if (!failure) failure = run_task(context, *graph.tasks()[i], text("/tasks/{}", i), entry);
    interrupted = entry.value("interrupted", false);
    report["tasks"].push_back(std::move(entry));
    if (!failure) graph.after_task(i);
  }
  report["complete"] = !failure && !interrupted;
  return failure;
}

void describe_graph(const Graph& graph, Json& report) {
  report["job"] = graph.effective_job();
  report["nodes"] = graph.node_reports();
  report["traffic"] = graph.context().backend()->traffic.since({});
  report["memory"]["peak_bytes"] = graph.context().backend()->pool().peak();
  report["memory"]["resident_bytes"] = peak_resident_memory();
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
