// What a trefoil_context holds.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "converter.hpp"
#include "monitor.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/graph.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/host/c_api.hpp"

namespace trefoil::host {

/// An operator, and how the host sees it with the flags of a call.
struct HostOperator {
  std::string name;
  OperatorPtr op;
  Adjoint adjoint;
  FermionMap in;   ///< For the fields that it acts on.
  FermionMap out;  ///< For their images.
  double scale;    ///< The host's operator over `op`.
};

class Session {
 public:
  explicit Session(Settings settings);

  Context& context() { return context_; }
  Monitor& monitor() const { return *monitor_; }
  Converter& converter() { return converter_; }

  /// Throws an InputError unless the job has a T of this name. `kind` is a T in words, as in "a solver".
  template <class T>
  std::shared_ptr<T> node(const char* name, const char* kind) {
    auto found = std::dynamic_pointer_cast<T>(any_node(name, kind));
    if (!found) refuse(name, kind);
    return found;
  }

  [[noreturn]] void refuse(const char* name, const char* kind);
  Config config(const std::string& name) { return {graph_, node_path(name)}; }
  HostOperator host_operator(const char* name, int flags = 0);

  /// Of a gauge field's links, an operator's fields, or a force term's pseudofermion.
  Space space_of(const char* name);

  /// What `bind` makes of a solver and an operator. It is kept for each `use`, until either node is built anew.
  template <class T, class Bind>
  T& bound(const char* solver, const HostOperator& op, std::string_view use, const Bind& bind) {
    const BindingKey key{node_path(solver), node_path(op.name), use};
    if (!bindings_.contains(key)) graph_.extend([&] { bindings_.emplace(key, std::shared_ptr<T>(bind())); });
    return *static_cast<T*>(bindings_.at(key).get());
  }

  /// Whether the host has drawn or set the pseudofermion of a term.
  bool has_pseudofermion(const std::string& term) const { return filled_.contains(node_path(term)); }
  void note_pseudofermion(const std::string& term) { filled_.insert(node_path(term)); }

  /// Warns once.
  void note_projection(const std::string& gauge, double deviation);

  /// As trefoil_set, trefoil_remove, trefoil_run, trefoil_run_task and trefoil_report.
  void change(const std::string& pointer, const std::string& value);
  void remove(const std::string& pointer);
  void run();
  void run_task(const std::string& task, const char*& results);
  const std::string& report();

 private:
  using BindingKey = std::tuple<std::string, std::string, std::string>;

  std::shared_ptr<Node> any_node(const char* name, const char* kind);
  void change_layout(const std::string& pointer, const std::function<void(Job&)>& edit);
  void hand_over(const Graph::Nodes& replaced, const std::string& pointer);

  Json host_keys_;
  std::shared_ptr<Monitor> monitor_;
  Context context_;
  Graph graph_;
  Converter converter_;
  std::map<BindingKey, std::shared_ptr<void>> bindings_;
  std::set<std::string> filled_;
  std::set<std::string> projected_;
  Json outcome_;  ///< The keys of the report that tell of the last run.
  std::string report_;
  std::string task_results_;
};

Session& session_of(trefoil_context* context);

/// The body of a C function, which returns when the device is done.
template <class Work>
trefoil_status with_session(trefoil_context* context, const Work& work) noexcept {
  const trefoil_status status = guarded([&] {
    work(session_of(context));
    context_of(context).backend()->synchronize();
  });
  if (context != nullptr) session_of(context).converter().piece_lists().clear();
  return status;
}

/// These throw an InputError that names the argument.
void require_count(int count, const char* name, int least = 1);
void require_flags(int flags, int allowed);
void require_finite(double value, const char* name);

}  // namespace trefoil::host

struct trefoil_context : trefoil::host::Session {
  using Session::Session;
};
