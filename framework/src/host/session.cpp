#include "session.hpp"

#include <algorithm>

#include "trefoil/core/run.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::host {
namespace {

ContextOptions with_log(ContextOptions options, std::shared_ptr<Log> log) {
  options.log = std::move(log);
  return options;
}

bool overlap(const std::string& a, const std::string& b) {
  return (a + "/").starts_with(b + "/") || (b + "/").starts_with(a + "/");
}

/// Returns false, and leaves the heir to its own setup, if there are no vectors or they do not fit.
bool inherit_vectors(Adaptive& heir, const Adaptive& old) {
  const Snapshot from = old.snapshot();
  const Snapshot to = heir.snapshot();
  const auto alike = [](const std::vector<Field>& a, const std::vector<Field>& b) {
    return std::ranges::equal(a, b, {}, &Field::space, &Field::space);
  };
  if (!from.state.value("ready", false) || !std::ranges::equal(from.sets, to.sets, alike)) return false;
  for (std::size_t n = 0; n < to.sets.size(); ++n) copy(to.sets[n], from.sets[n]);
  heir.resume(from.state);
  return true;
}

bool same_recipe(const Adaptive& heir, const Adaptive& old) {
  return !old.recipe().is_null() && heir.recipe() == old.recipe();
}

bool inherit_pseudofermion(const Node* heir, const Node& old) {
  const auto* term = dynamic_cast<const ForceTerm*>(heir);
  const std::optional<Field> to = term != nullptr ? term->pseudofermion() : std::nullopt;
  const Field from = *dynamic_cast<const ForceTerm&>(old).pseudofermion();
  if (!to || to->space() != from.space()) return false;
  copy(*to, from);
  return true;
}

bool hops_differ(const Node* heir, const Node& old) {
  const auto* before = dynamic_cast<const Stencil*>(&old);
  const auto* after = dynamic_cast<const Stencil*>(heir);
  return before != nullptr && (after == nullptr || !after->origin().same_hops(before->origin()));
}

}  // namespace

Session::Session(Settings settings)
    : host_keys_(std::move(settings.keys)),
      monitor_(std::make_shared<Monitor>(settings.options.partition.communicator)),
      context_(with_log(std::move(settings.options), monitor_)),
      graph_(context_, std::move(settings.expansion.job)),
      converter_(context_, settings.layout),
      outcome_(load_for_run(graph_)) {}

std::shared_ptr<Node> Session::any_node(const char* name, const char* kind) {
  if (name == nullptr) throw InputError(text("expected the name of {}, got NULL", kind));
  const Json& nodes = graph_.effective_job()["nodes"];
  if (nodes.contains(name)) return graph_.node<Node>(name);
  std::vector<std::string> names;
  for (const auto& entry : nodes.items()) names.push_back(entry.key());
  throw InputError(text("the job has no node \"{}\"; {}", name, suggest(name, names)));
}

void Session::refuse(const char* name, const char* kind) {
  throw InputError(text("expected {}, got \"{}\", of type {}", kind, name, config(name).get<std::string>("type")));
}

/// Q = gamma_5 A has gamma_5 on its images, and Q^dagger on the fields that it acts on.
HostOperator Session::host_operator(const char* name, int flags) {
  const OperatorPtr op = node<Operator>(name, "an operator");
  const Adjoint adjoint = (flags & TREFOIL_ADJOINT) != 0 ? Adjoint::yes : Adjoint::no;
  const FermionMap map = converter_.map_for(*op, config(name), op->space());
  HostOperator seen{name, op, adjoint, map, map, converter_.scale_of(*op, config(name))};
  if ((flags & TREFOIL_GAMMA5) == 0) return seen;
  if (op->space().components % 12 != 0) refuse(name, "an operator on spinors, for TREFOIL_GAMMA5");
  for (auto& row : (adjoint == Adjoint::yes ? seen.in : seen.out).spin) row = {row[0], row[1], -row[2], -row[3]};
  return seen;
}

Space Session::space_of(const char* name) {
  constexpr const char* kind = "a gauge field, an operator or a term with a pseudofermion";
  const auto found = node<Node>(name, kind);
  if (const auto gauge = std::dynamic_pointer_cast<GaugeField>(found)) return gauge->link_space();
  if (const auto op = std::dynamic_pointer_cast<Operator>(found)) return op->space();
  const auto term = std::dynamic_pointer_cast<ForceTerm>(found);
  if (!term || !term->pseudofermion()) refuse(name, kind);
  return term->pseudofermion()->space();
}

void Session::note_projection(const std::string& gauge, double deviation) {
  if (!projected_.insert(gauge).second) return;
  monitor_->warn(
      text("{}: the host's links are {:.1e} from SU(3), and are projected, as later ones will be; a residual on "
           "the host's own links cannot fall below that",
           node_path(gauge), deviation));
}

void Session::change(const std::string& pointer, const std::string& value) {
  if (pointer.starts_with("/host/")) return change_layout(pointer, [&](Job& job) { job.assign(pointer, value); });
  hand_over(graph_.change(pointer, value), pointer);
}

void Session::remove(const std::string& pointer) {
  if (pointer.starts_with("/host/")) return change_layout(pointer, [&](Job& job) { job.erase(pointer); });
  hand_over(graph_.remove(pointer), pointer);
}

void Session::change_layout(const std::string& pointer, const std::function<void(Job&)>& edit) {
  require_layout_key(pointer);
  Job changed{Json{{"host", host_keys_}}};
  edit(changed);
  Json& keys = changed.document["host"];
  require_same_host(context_.communicator(), keys);
  if (!changed.faults.empty()) throw InputError(changed.faults);
  if (keys == host_keys_) return;
  converter_.set_layout(settle_layout(keys));
  host_keys_ = std::move(keys);
}

/// Vectors that suit the hops serve any site-local term. Other hops need them refreshed, and other links a new setup.
void Session::hand_over(const Graph::Nodes& replaced, const std::string& pointer) {
  for (const auto& entry : replaced) {
    std::erase_if(bindings_, [&](const auto& binding) {
      return std::get<0>(binding.first) == entry.first || std::get<1>(binding.first) == entry.first;
    });
  }
  auto heirs = Config(graph_, "").nodes_with<Node>();
  bool new_links = false;
  bool new_hops = false;
  for (const auto& [path, old] : replaced) {
    new_links = new_links || (overlap(path, pointer) && std::dynamic_pointer_cast<GaugeField>(old));
    new_hops = new_hops || hops_differ(heirs[path].get(), *old);
  }
  for (const auto& [path, old] : replaced) {
    if (filled_.contains(path) && !inherit_pseudofermion(heirs[path].get(), *old)) filled_.erase(path);
    const auto* before = dynamic_cast<const Adaptive*>(old.get());
    auto* after = dynamic_cast<Adaptive*>(heirs[path].get());
    if (before == nullptr || after == nullptr || new_links) continue;
    if (overlap(path, pointer) && !same_recipe(*after, *before)) continue;
    if (inherit_vectors(*after, *before) && new_hops) after->refresh();
  }
}

void Session::run() {
  const std::exception_ptr failure = run_tasks(graph_, outcome_);
  if (failure) std::rethrow_exception(failure);
}

void Session::run_task(const std::string& task, const char*& results) {
  const Job given = Job::parse(task);
  if (!given.faults.empty()) throw InputError(given.faults);
  graph_.with_task(given.document, [&](Task& built, const std::string& path) {
    Json entry = {{"type", given.document["type"]}, {"seconds", 0}};
    const std::exception_ptr failure = trefoil::run_task(context_, built, path, entry);
    results = (task_results_ = entry.dump(2, ' ', false, Json::error_handler_t::replace)).c_str();
    if (failure) std::rethrow_exception(failure);
  });
}

const std::string& Session::report() {
  Json report = outcome_;
  describe_graph(graph_, report);
  report["host"] = host_keys_;
  report["warnings"] = monitor_->warnings();
  return report_ = report.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace trefoil::host
