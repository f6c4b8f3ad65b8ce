// A job, checked and built.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "trefoil/core/context.hpp"
#include "trefoil/core/job.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/file/file_uses.hpp"

namespace trefoil {

/// Bytes on this rank.
struct MemoryNeed {
  std::size_t nodes = 0;
  std::size_t workspace = 0;  ///< Of the most demanding task or setup, with one source at a time.

  std::size_t total() const { return nodes + workspace; }
};

/// How long the nodes of a graph hold their memory.
enum class Residence {
  /// All are loaded at the start, and a program may use them, change them and run the tasks again.
  whole_job,
  /// The tasks run once. A node is loaded before the first task that uses it, and destroyed after the last.
  while_needed
};

class Graph {
 public:
  /// By JSON path; a node follows those that it uses.
  using Nodes = std::vector<std::pair<std::string, std::shared_ptr<Node>>>;

  /// Checks the job and builds all its nodes and tasks, without field work. Throws one InputError with every fault.
  Graph(Context& context, Job job, Residence residence = Residence::whole_job);

  Context& context() const { return context_; }

  /// The job with its defaults filled in.
  const Json& effective_job() const { return job_.document; }
  /// When it is largest.
  const MemoryNeed& memory() const { return memory_; }
  /// The peak with the batches of sources that fit this machine. Collective.
  std::size_t expected_peak() const;
  /// What the process holds of the backend's memory besides fields, with the results to come: nothing, unless that is
  /// the host's.
  std::size_t program_memory() const { return program_memory_ + result_memory(); }
  const std::vector<std::shared_ptr<Task>>& tasks() const { return tasks_; }

  /// Records a use of a file by `user`, a JSON path or an option. Throws an InputError if that makes two uses of a file
  /// that is written.
  void claim_file(const std::string& name, const std::string& user, bool writes) { files_.claim(name, user, writes); }

  /// Throws an InputError if the backend has too little memory.
  void require_memory() const;

  /// Call the functions of the same names on every node, and throw one InputError with every fault. A node is loaded
  /// only once, and one whose time has not come is only checked.
  void load();
  void check_inputs();

  /// Called round each task, in order. They load the nodes that it is the first to use, and destroy those that it is
  /// the last to use.
  void before_task(std::size_t number);
  void after_task(std::size_t number);

  /// What the nodes say of themselves, by JSON path.
  Json node_reports() const;

  /// A named node; null if it is not a T.
  template <class T>
  std::shared_ptr<T> node(const std::string& name) {
    return std::dynamic_pointer_cast<T>(named(name));
  }

  /// Adds a named node, or replaces one that nothing uses any more; `node` builds it. Throws an InputError if it fails
  /// its schema.
  void define(const std::string& name, const Json& node);

  /// Sets a value within a named node or the tasks, as Job::set does. That node, all that use it, and the tasks are
  /// built and loaded anew, from the job as it was written. Returns the nodes that they replace, which may be read but
  /// no longer used. If it throws, as it does if the memory is short, or if the value is the same, nothing has
  /// changed.
  Nodes change(const std::string& pointer, const std::string& value);

  /// Likewise takes out a key, as Job::erase does, or a named node that nothing names.
  Nodes remove(const std::string& pointer);

  /// Runs `work`, which may build inline nodes as the binding of a solver does, and loads them. Throws an InputError
  /// with their faults.
  void extend(const std::function<void()>& work);

  /// Builds and loads a task that the job does not have, hands it to `use` with its JSON path, and forgets it. Throws
  /// an InputError if it is not valid, or if the memory is short. For the residence `whole_job`.
  void with_task(const Json& task, const std::function<void(Task&, const std::string&)>& use);

 private:
  friend class Config;

  /// Of a node in `built_`.
  struct Record {
    std::shared_ptr<Node> node;
    std::ptrdiff_t bytes;  ///< What its constructor has declared, without the nodes that it has had built.
  };

  /// Stage 0 precedes the tasks, and stage n + 1 is task n. The lists hold positions in `built_`.
  struct Stage {
    std::vector<std::size_t> arrivals;
    std::vector<std::size_t> departures;
    std::size_t later_bytes = 0;  ///< Of the nodes that arrive after it.
    std::size_t kept_bytes = 0;   ///< Of the eigenvectors that wait for a later stage; they count as its workspace.
    MemoryNeed need;
  };

  std::shared_ptr<Node> named(const std::string& name);
  std::shared_ptr<Node> build(const std::string& path);
  void build_all();
  Job editable_at(const std::string& pointer) const;
  Nodes rebuild(Job changed, const std::string& pointer);
  void warn_of_unused_terms() const;
  Nodes forget(const std::string& path);
  void note_use(const std::string& user, const std::string& used);
  void note_hold(const std::string& holder, const std::string& held);
  std::set<std::string> with_users(const std::string& path) const;
  void add_faults(const InputError& error, const std::string& path);
  void for_each_node(const std::function<void(const std::string&, Node&)>& action);
  void load_node(const std::string& path, Node& node);
  void end_stage(std::size_t number);

  // In graph_memory.cpp.
  MemoryNeed need_of_whole_job() const;
  std::size_t result_memory() const;
  void plan_stages();
  void measure_stages();

  Context& context_;
  Job job_;
  Json written_;                  ///< The job without defaults, and without what nodes have settled.
  std::set<std::string> broken_;  ///< Paths of the objects that cannot be built.
  Nodes built_;                   ///< A node that has departed is null.
  std::map<std::string, Record> records_;
  std::ptrdiff_t recorded_bytes_ = 0;  ///< Of all records that were ever made.
  std::set<std::string> loaded_;
  std::map<std::string, std::set<std::string>> users_;  ///< Of each named node: named nodes, and "/tasks".
  std::map<std::string, std::set<std::string>> held_;   ///< By each named node or task, through `nodes_with`.
  std::vector<std::shared_ptr<Task>> tasks_;
  FileUses files_;
  std::map<std::string, std::string> file_names_;  ///< By the JSON path of their key.
  MemoryNeed memory_;
  std::size_t program_memory_ = 0;
  std::vector<Stage> stages_;                 ///< Empty for the whole job's residence.
  std::map<std::string, Json> last_reports_;  ///< Of the nodes that have departed.
};

}  // namespace trefoil
