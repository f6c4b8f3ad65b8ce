#include "trefoil/core/graph.hpp"

#include <algorithm>
#include <tuple>

#include "paths.hpp"
#include "same_gauge.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil {
namespace {

/// Unwinds the construction of a node that needs one whose fault is already listed.
class NeedsBrokenNode : public std::exception {};

/// Tasks are built anew together, so they count as one user.
std::string user_at(const std::string& path) { return path.starts_with("/nodes/") ? outermost(path) : "/tasks"; }

}  // namespace

Graph::Graph(Context& context, Job job, Residence residence)
    : context_(context), job_(std::move(job)), written_(job_.document) {
  require_agreement(context.communicator(), written_, "the job");
  broken_ = validate(job_, context.registry());
  if (!job_.file.empty()) claim_file(job_.file, "the job file", false);
  build_all();
  require_agreement(context.communicator(), file_names_, "the job's files");

  memory_ = need_of_whole_job();
  if (residence == Residence::while_needed) {
    plan_stages();
    measure_stages();
  }
  warn_of_unused_terms();
  if (context.backend()->uses_host_memory()) program_memory_ = resident_memory();
}

void Graph::warn_of_unused_terms() const {
  for (const auto& [path, node] : built_) {
    const bool named_term = path == outermost(path) && dynamic_cast<const ForceTerm*>(node.get()) != nullptr;
    if (named_term && !tasks_.empty() && !with_users(path).contains("/tasks")) {
      context_.log().warn(path + ": no task uses this force term; list it in a level's `terms`, or remove it");
    }
  }
}

void Graph::build_all() {
  const auto build_if_sound = [&](const std::string& path) -> std::shared_ptr<Node> {
    try {
      return build(path);
    } catch (const NeedsBrokenNode&) {
      return nullptr;
    }
  };
  tasks_.clear();
  if (!broken_.contains("")) {
    for (const auto& node : job_.document["nodes"].items()) build_if_sound(node_path(node.key()));
    for (std::size_t i = 0; i < job_.document["tasks"].size(); ++i) {
      const std::string path = text("/tasks/{}", i);
      const std::shared_ptr<Node> node = build_if_sound(path);
      tasks_.push_back(std::dynamic_pointer_cast<Task>(node));
      if (node && !tasks_.back()) job_.faults.push_back({path, "this type does not implement the interface Task"});
    }
  }
  if (!job_.faults.empty()) throw InputError(job_.faults);
}

std::shared_ptr<Node> Graph::named(const std::string& name) {
  if (!job_.document["nodes"].contains(name)) throw InputError(text("the job has no node \"{}\"", name));
  try {
    return build(node_path(name));
  } catch (const NeedsBrokenNode&) {
    throw InputError(std::exchange(job_.faults, {}));
  }
}

void Graph::define(const std::string& name, const Json& node) {
  const std::string path = node_path(name);
  forget(path);
  Job changed{job_.document};
  changed.document["nodes"][name] = node;
  validate(changed, context_.registry());
  std::erase_if(changed.faults, [&](const Fault& fault) { return !within(fault.path, path); });
  if (!changed.faults.empty()) throw InputError(changed.faults);
  job_.document["nodes"][name] = changed.document["nodes"][name];
}

Graph::Nodes Graph::forget(const std::string& path) {
  const auto inside = [&](const std::string& other) { return within(other, path); };
  Nodes forgotten;
  for (const auto& entry : built_) {
    if (inside(entry.first)) forgotten.push_back(entry);
  }
  std::erase_if(built_, [&](const auto& entry) { return inside(entry.first); });
  std::erase_if(records_, [&](const auto& entry) { return inside(entry.first); });
  files_.forget_if(inside);
  std::erase_if(broken_, inside);
  std::erase_if(loaded_, inside);
  for (auto& [used, users] : users_) users.erase(path);
  return forgotten;
}

void Graph::note_use(const std::string& user, const std::string& used) { users_[used].insert(user_at(user)); }

void Graph::note_hold(const std::string& holder, const std::string& held) {
  held_[outermost(holder)].insert(outermost(held));
}

std::set<std::string> Graph::with_users(const std::string& path) const {
  std::set<std::string> found{path};
  for (std::vector<std::string> open{path}; !open.empty();) {
    const auto users = users_.find(open.back());
    open.pop_back();
    if (users == users_.end()) continue;
    for (const std::string& user : users->second) {
      if (found.insert(user).second) open.push_back(user);
    }
  }
  return found;
}

Job Graph::editable_at(const std::string& pointer) const {
  if (!pointer.starts_with("/nodes/") && !within(pointer, "/tasks")) {
    throw InputError(text("cannot change \"{}\"; point into a node or the tasks, as in /nodes/M/mu", pointer));
  }
  Job job{written_};
  job.document.emplace("nodes", Json::object());
  return job;
}

Graph::Nodes Graph::change(const std::string& pointer, const std::string& value) {
  Job changed = editable_at(pointer);
  changed.assign(pointer, value);
  return rebuild(std::move(changed), pointer);
}

Graph::Nodes Graph::remove(const std::string& pointer) {
  Job changed = editable_at(pointer);
  changed.erase(pointer);
  if (!changed.faults.empty() || pointer != user_at(pointer) || pointer == "/tasks") {
    return rebuild(std::move(changed), pointer);
  }
  named(Json::json_pointer(pointer).back());
  Job checked = changed;
  validate(checked, context_.registry());
  for (Fault& fault : checked.faults) {
    fault.message = text("this names {}, which is to be removed; change or remove this first", pointer);
  }
  if (!checked.faults.empty()) throw InputError(checked.faults);
  return rebuild(std::move(changed), pointer);
}

Graph::Nodes Graph::rebuild(Job changed, const std::string& pointer) {
  require_agreement(context_.communicator(), changed.document, "the job");
  if (changed.faults.empty() && changed.document == written_) return {};
  Json written = changed.document;
  validate(changed, context_.registry());
  if (!changed.faults.empty()) throw InputError(changed.faults);

  std::set<std::string> stale = with_users(user_at(pointer));
  stale.insert("/tasks");
  const auto state = [&] {
    return std::tie(job_, broken_, built_, records_, loaded_, users_, tasks_, files_, memory_);
  };
  auto before = std::apply([](const auto&... parts) { return std::tuple(parts...); }, state());
  Nodes replaced;
  try {
    for (const std::string& path : stale) {
      std::ranges::move(forget(path), std::back_inserter(replaced));
      if (const Json::json_pointer place(path); changed.document.contains(place)) {
        job_.document[place] = changed.document.at(place);
      } else {
        job_.erase(path);
      }
    }
    build_all();
    const std::size_t former_need = std::exchange(memory_, need_of_whole_job()).total();
    if (memory_.total() > former_need) require_memory();
    load();
  } catch (...) {
    state() = std::move(before);
    throw;
  }
  written_ = std::move(written);
  return replaced;
}

void Graph::extend(const std::function<void()>& work) {
  try {
    work();
  } catch (const NeedsBrokenNode&) {
    broken_.clear();
    throw InputError(std::exchange(job_.faults, {}));
  }
  load();
}

void Graph::with_task(const Json& task, const std::function<void(Task&, const std::string&)>& use) {
  require_agreement(context_.communicator(), task, "the task");
  const std::string path = text("/tasks/{}", tasks_.size());
  Job changed{job_.document};
  changed.document["tasks"].push_back(task);
  validate(changed, context_.registry());
  std::erase_if(changed.faults, [&](const Fault& fault) { return !within(fault.path, path); });
  if (!changed.faults.empty()) throw InputError(changed.faults);

  const auto drop = [&, count = tasks_.size(), need = memory_](Graph* /*self*/) {
    forget(path);
    tasks_.resize(count);
    job_.document["tasks"].erase(count);
    memory_ = need;
  };
  job_.document["tasks"].push_back(changed.document["tasks"].back());
  const std::unique_ptr<Graph, decltype(drop)> guard(this, drop);
  extend([&] {
    tasks_.push_back(std::dynamic_pointer_cast<Task>(build(path)));
    if (!tasks_.back()) throw InputError(path, "this type does not implement the interface Task");
    const std::size_t former_need = std::exchange(memory_, need_of_whole_job()).total();
    if (memory_.total() > former_need) require_memory();
  });
  use(*tasks_.back(), path);
}

std::shared_ptr<Node> Graph::build(const std::string& path) {
  if (broken_.contains(path)) throw NeedsBrokenNode();
  if (const auto known = records_.find(path); known != records_.end()) {
    if (!known->second.node) throw std::logic_error(path + " is asked for after the last task that names it");
    return known->second.node;
  }
  const auto unrecorded = [&] {
    return static_cast<std::ptrdiff_t>(context_.backend()->pool().declared()) - recorded_bytes_;
  };
  try {
    const Config config(*this, path);
    const std::ptrdiff_t before = unrecorded();
    std::shared_ptr<Node> node = context_.offer(config.get<std::string>("type")).make_node(config);
    if (auto* solver = dynamic_cast<Solver*>(node.get())) solver->read_common_keys(config);
    if (dynamic_cast<Task*>(node.get()) != nullptr) {
      require_same_gauge(config, [&](const std::string& used) { return records_.contains(used); });
    }
    const std::ptrdiff_t bytes = unrecorded() - before;
    recorded_bytes_ += bytes;
    records_[path] = {node, bytes};
    built_.emplace_back(path, node);
    return node;
  } catch (const InputError& error) {
    add_faults(error, path);
  } catch (const NeedsBrokenNode&) {  // NOLINT(bugprone-empty-catch): that node's own fault is listed
  } catch (const std::exception& error) {
    throw std::runtime_error(text("{}: {}", path, error.what()));
  }
  broken_.insert(path);
  throw NeedsBrokenNode();
}

void Graph::add_faults(const InputError& error, const std::string& path) {
  for (Fault fault : error.faults()) {
    if (fault.path.empty()) fault.path = path;
    if (std::count(job_.faults.begin(), job_.faults.end(), fault) == 0) job_.faults.push_back(fault);
  }
}

void Graph::for_each_node(const std::function<void(const std::string&, Node&)>& action) {
  for (const auto& [path, node] : built_) {
    try {
      if (node) action(path, *node);
    } catch (const InputError& error) {
      add_faults(error, path);
    }
  }
  if (!job_.faults.empty()) throw InputError(std::exchange(job_.faults, {}));
}

void Graph::load_node(const std::string& path, Node& node) {
  if (loaded_.contains(path)) return;
  node.load();
  loaded_.insert(path);
}

void Graph::load() {
  std::set<std::string> later;
  for (std::size_t stage = 2; stage < stages_.size(); ++stage) {
    for (const std::size_t position : stages_[stage].arrivals) later.insert(built_[position].first);
  }
  for_each_node(
      [&](const std::string& path, Node& node) { later.contains(path) ? node.check_inputs() : load_node(path, node); });
  if (!stages_.empty()) end_stage(0);
}

void Graph::before_task(std::size_t number) {
  if (stages_.empty()) return;
  context_.backend()->pool().postpone(stages_[number + 1].later_bytes);
  for (const std::size_t position : stages_[number + 1].arrivals) {
    const auto [path, node] = built_[position];
    try {
      load_node(path, *node);
    } catch (const InputError& error) {
      add_faults(error, path);
      throw InputError(std::exchange(job_.faults, {}));
    }
  }
}

void Graph::after_task(std::size_t number) {
  if (!stages_.empty()) end_stage(number + 1);
}

void Graph::end_stage(std::size_t number) {
  for (const std::size_t position : stages_[number].departures) {
    auto& [path, node] = built_[position];
    node->describe(last_reports_[path] = Json::object());
    records_[path].node = node = nullptr;
  }
  if (number > 0) tasks_[number - 1] = nullptr;
}

void Graph::check_inputs() {
  for_each_node([](const std::string& /*path*/, Node& node) { node.check_inputs(); });
}

Json Graph::node_reports() const {
  Json reports = Json::object();
  for (const auto& [path, node] : built_) {
    Json report = node ? Json::object() : last_reports_.at(path);
    if (node) node->describe(report);
    // Paths are unique, which spares the search for each.
    if (!report.empty()) reports.get_ref<Json::object_t&>().emplace_back(path, std::move(report));
  }
  return reports;
}

}  // namespace trefoil
