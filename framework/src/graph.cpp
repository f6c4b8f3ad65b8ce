#include "trefoil/graph.hpp"

#include <algorithm>
#include <tuple>

#include "trefoil/adaptive.hpp"
#include "trefoil/config.hpp"
#include "trefoil/force_term.hpp"
#include "trefoil/format.hpp"
#include "trefoil/validation.hpp"

namespace trefoil {
namespace {

/// Unwinds the construction of a node that needs one whose fault is already listed.
class NeedsBrokenNode : public std::exception {};

bool within(const std::string& inner, const std::string& path) {
  return inner == path || inner.starts_with(path + "/");
}

/// The named node in which a path lies, or "/tasks".
std::string outermost(const std::string& path) {
  constexpr std::string_view nodes = "/nodes/";
  return path.starts_with(nodes) ? path.substr(0, path.find('/', nodes.size())) : "/tasks";
}

}  // namespace

Graph::Graph(Context& context, Job job) : context_(context), job_(std::move(job)), written_(job_.document) {
  broken_ = validate(job_, context.registry());
  if (!job_.file.empty()) claim_file(job_.file, "the job file", false);
  const std::size_t declared_before = context.backend()->pool().declared();
  build_all();

  memory_.nodes = context.backend()->pool().declared() - declared_before;
  for (const auto& task : tasks_) memory_.workspace = std::max(memory_.workspace, task->workspace());
  for (const auto& [path, node] : built_) {
    const auto* adaptive = dynamic_cast<const Adaptive*>(node.get());
    if (adaptive != nullptr) memory_.workspace = std::max(memory_.workspace, adaptive->workspace());
  }
  for (const auto& [path, node] : built_) {
    const bool named_term = path == outermost(path) && dynamic_cast<const ForceTerm*>(node.get()) != nullptr;
    if (named_term && !tasks_.empty() && !with_users(path).contains("/tasks")) {
      context.log().warn(path + ": no task uses this force term; list it in a level's `terms`, or remove it");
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

std::size_t Graph::expected_peak() const {
  std::size_t workspace = memory_.workspace;
  for (const auto& task : tasks_) workspace = std::max(workspace, task->expected_workspace());
  return memory_.nodes + workspace;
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
  forget(node_path(name));
  settle(node_path(name), node);
}

Graph::Nodes Graph::forget(const std::string& path) {
  const auto inside = [&](const std::string& other) { return within(other, path); };
  Nodes forgotten;
  for (const auto& entry : built_) {
    if (inside(entry.first)) forgotten.push_back(entry);
  }
  std::erase_if(built_, [&](const auto& entry) { return inside(entry.first); });
  files_.forget_if(inside);
  std::erase_if(broken_, inside);
  std::erase_if(loaded_, inside);
  for (auto& [used, users] : users_) users.erase(path);
  return forgotten;
}

void Graph::note_use(const std::string& user, const std::string& used) { users_[used].insert(outermost(user)); }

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

Graph::Nodes Graph::change(const std::string& pointer, const std::string& value) {
  if (!pointer.starts_with("/nodes/") && !within(pointer, "/tasks")) {
    throw InputError(text("cannot change \"{}\"; point into a node or the tasks, as in /nodes/M/mu", pointer));
  }
  Job changed{written_};
  changed.document.emplace("nodes", Json::object());
  changed.set(pointer + "=" + value);
  for (Fault& fault : changed.faults) {
    if (fault.message.starts_with("--set: ")) fault.message.erase(0, fault.message.find(' ') + 1);
  }
  if (changed.faults.empty() && changed.document == written_) return {};
  Json written = changed.document;
  validate(changed, context_.registry());
  if (!changed.faults.empty()) throw InputError(changed.faults);

  std::set<std::string> stale = with_users(outermost(pointer));
  stale.insert("/tasks");
  const auto state = [&] { return std::tie(job_, broken_, built_, loaded_, users_, tasks_, files_); };
  auto before = std::apply([](const auto&... parts) { return std::tuple(parts...); }, state());
  Nodes replaced;
  try {
    for (const std::string& path : stale) {
      std::ranges::move(forget(path), std::back_inserter(replaced));
      job_.document[Json::json_pointer(path)] = changed.document.at(Json::json_pointer(path));
    }
    build_all();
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

void Graph::settle(const std::string& path, const Json& value) {
  const Json::json_pointer pointer(path);
  Job changed{job_.document};
  changed.document[pointer] = value;
  validate(changed, context_.registry());
  std::erase_if(changed.faults, [&](const Fault& fault) { return !within(fault.path, path); });
  if (!changed.faults.empty()) throw InputError(changed.faults);
  job_.document[pointer] = changed.document[pointer];
}

std::shared_ptr<Node> Graph::build(const std::string& path) {
  if (broken_.contains(path)) throw NeedsBrokenNode();
  for (const auto& [built_path, node] : built_) {
    if (built_path == path) return node;
  }
  try {
    const Config config(*this, path);
    std::shared_ptr<Node> node = context_.offer(config.get<std::string>("type")).make_node(config);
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
      action(path, *node);
    } catch (const InputError& error) {
      add_faults(error, path);
    }
  }
  if (!job_.faults.empty()) throw InputError(std::exchange(job_.faults, {}));
}

void Graph::load() {
  for_each_node([&](const std::string& path, Node& node) {
    if (loaded_.contains(path)) return;
    node.load();
    loaded_.insert(path);
  });
}

void Graph::check_inputs() {
  for_each_node([](const std::string& /*path*/, Node& node) { node.check_inputs(); });
}

Json Graph::node_reports() const {
  Json reports = Json::object();
  for (const auto& [path, node] : built_) {
    Json report = Json::object();
    node->describe(report);
    if (!report.empty()) reports[path] = std::move(report);
  }
  return reports;
}

void Graph::require_memory() const {
  const auto available = static_cast<double>(context_.spare_memory());
  const auto needed = static_cast<double>(memory_.total());
  if (needed > available) {
    throw InputError(text("the job needs {} of memory per rank, and the backend {} has {}; use more ranks or machines",
                          format_bytes(needed), context_.backend()->name(), format_bytes(available)));
  }
}

}  // namespace trefoil
