// When the nodes of a graph hold their memory, and how much that is.
#include <algorithm>

#include "paths.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/graph.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/gauge/link_field.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/linear/eigensolver.hpp"

namespace trefoil {
namespace {

/// The named nodes or tasks that each one may use, by path.
using Uses = std::map<std::string, std::set<std::string>>;

/// Every text counts that could name a node, since a node may ask for another as late as it likes.
void add_names(const Json& value, const Uses& known, std::set<std::string>& used) {
  if (value.is_string() && known.contains(node_path(value))) used.insert(node_path(value));
  if (!value.is_structured()) return;
  for (const Json& part : value) add_names(part, known, used);
}

/// Gives `stage` to `path` and to all that it uses, unless they have one.
void spread(const Uses& uses, const std::string& path, std::size_t stage, std::map<std::string, std::size_t>& stages) {
  if (!stages.emplace(path, stage).second) return;
  for (const std::string& used : uses.at(path)) spread(uses, used, stage, stages);
}

std::size_t setup_workspace(const Node& node) {
  const auto* adaptive = dynamic_cast<const Adaptive*>(&node);
  return adaptive != nullptr ? adaptive->workspace() : 0;
}

/// A derived field is computed in the middle of whatever reads it, so this adds to every other workspace.
std::size_t deriving_workspace(const Node& node) {
  if (const auto* holder = dynamic_cast<const HoldsLinkFields*>(&node)) return holder->derive_workspace();
  const auto* derived = dynamic_cast<const DerivedGaugeField*>(&node);
  return derived != nullptr ? derived->derive_workspace() : 0;
}

std::size_t kept_eigenvectors(const Node& node) {
  const auto* eigensolver = dynamic_cast<const Eigensolver*>(&node);
  return eigensolver != nullptr ? eigensolver->kept_bytes() : 0;
}

bool reaches(const Uses& uses, const std::string& user, const std::string& used) {
  std::map<std::string, std::size_t> reached;
  spread(uses, user, 0, reached);
  return reached.contains(used);
}

}  // namespace

MemoryNeed Graph::need_of_whole_job() const {
  MemoryNeed need;
  for (const auto& task : tasks_) need.workspace = std::max(need.workspace, task->workspace());
  std::size_t deriving = 0;
  for (const auto& [path, record] : records_) {
    need.nodes += record.bytes;
    need.workspace = std::max(need.workspace, setup_workspace(*record.node));
    deriving = std::max(deriving, deriving_workspace(*record.node));
  }
  need.workspace += deriving;
  return need;
}

void Graph::plan_stages() {
  const Json& job = job_.document;
  const auto task_path = [](std::size_t stage) { return text("/tasks/{}", stage - 1); };
  stages_.resize(tasks_.size() + 1);
  Uses uses = held_;
  for (const auto& node : job["nodes"].items()) uses[node_path(node.key())];
  for (const auto& node : job["nodes"].items()) add_names(node.value(), uses, uses[node_path(node.key())]);
  for (std::size_t n = 1; n < stages_.size(); ++n) add_names(job["tasks"][n - 1], uses, uses[task_path(n)]);

  std::map<std::string, std::size_t> first;
  std::map<std::string, std::size_t> last;
  for (std::size_t n = tasks_.size(); n > 0; --n) spread(uses, task_path(n), n, last);
  for (const auto& entry : uses) {  // What no task uses is loaded at the start all the same, for the report.
    if (!last.contains(entry.first)) spread(uses, entry.first, 0, first);
  }
  for (std::size_t n = 1; n < stages_.size(); ++n) spread(uses, task_path(n), n, first);

  std::vector<std::size_t> deriving(stages_.size());
  for (std::size_t position = 0; position < built_.size(); ++position) {
    const std::string owner = outermost(built_[position].first);
    stages_[first[owner]].arrivals.push_back(position);
    stages_[last[owner]].departures.push_back(position);
    const std::size_t workspace = setup_workspace(*built_[position].second);
    const std::size_t on_top = deriving_workspace(*built_[position].second);
    for (std::size_t n = first[owner]; workspace + on_top > 0 && n <= last[owner]; ++n) {
      deriving[n] = std::max(deriving[n], on_top);
      stages_[n].need.workspace = std::max(stages_[n].need.workspace, workspace);
    }
    // A task that uses the eigensolver has the vectors in its own workspace.
    const std::size_t kept = kept_eigenvectors(*built_[position].second);
    for (std::size_t n = first[owner] + 1; kept > 0 && n < last[owner]; ++n) {
      if (!reaches(uses, task_path(n), owner)) stages_[n].kept_bytes += kept;
    }
  }
  for (std::size_t n = tasks_.size(); n > 0; --n) {
    stages_[n].need.workspace =
        std::max(stages_[n].need.workspace, tasks_[n - 1]->workspace()) + deriving[n] + stages_[n].kept_bytes;
    stages_[n - 1].later_bytes = stages_[n].later_bytes;
    for (const std::size_t position : stages_[n].arrivals) {
      stages_[n - 1].later_bytes += records_.at(built_[position].first).bytes;
    }
  }
}

/// Nodes share their buffers, so what a departure frees shows only by trying it: on a silent twin of the graph.
void Graph::measure_stages() {
  const MemoryPool& pool = context_.backend()->pool();
  const std::size_t others = pool.declared();
  const std::shared_ptr<Log> silence = std::make_shared<Log>();
  const std::unique_ptr<Log, std::function<void(Log*)>> restore_log(
      silence.get(), [&, log = context_.replace_log(silence)](Log* /*silent*/) { context_.replace_log(log); });
  Graph twin(context_, {written_, job_.folder});
  twin.plan_stages();
  memory_ = {};
  for (std::size_t n = 0; n < stages_.size(); ++n) {
    MemoryNeed& need = stages_[n].need;
    need.nodes = pool.declared() - others - stages_[n].later_bytes;
    if (need.total() > memory_.total() && (n > 0 || tasks_.empty())) memory_ = need;
    twin.end_stage(n);
  }
}

std::size_t Graph::expected_peak() const {
  MemoryPool& pool = context_.backend()->pool();
  std::size_t peak = memory_.total();
  for (std::size_t n = 0; n < tasks_.size(); ++n) {
    const std::size_t nodes = stages_.empty() ? memory_.nodes : stages_[n + 1].need.nodes;
    if (!stages_.empty()) pool.postpone(pool.declared() - nodes);
    const std::size_t kept = stages_.empty() ? 0 : stages_[n + 1].kept_bytes;
    peak = std::max(peak, nodes + kept + tasks_[n]->expected_workspace());
  }
  pool.postpone(0);
  return peak;
}

std::size_t Graph::result_memory() const {
  constexpr std::size_t bytes_per_result = 256;  // Half of them in the report's tree, and half in its text.
  std::size_t count = 0;
  for (const auto& task : tasks_) count += task->result_count();
  return context_.backend()->uses_host_memory() ? bytes_per_result * count : 0;
}

void Graph::require_memory() const {
  const std::size_t available = context_.spare_memory() + context_.backend()->pool().in_use();
  const std::size_t needed = memory_.total() + result_memory();
  if (needed <= available) return;
  const auto size = [&](std::size_t bytes) { return format_bytes(static_cast<double>(program_memory_ + bytes)); };
  throw InputError(text("the job needs {} of memory per rank, and the backend {} has {}; use more ranks or machines",
                        size(needed), context_.backend()->name(), size(available)));
}

}  // namespace trefoil
