// A job, checked and built.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "trefoil/context.hpp"
#include "trefoil/job.hpp"
#include "trefoil/task.hpp"

namespace trefoil {

/// Bytes on this rank.
struct MemoryNeed {
  std::size_t nodes = 0;
  std::size_t workspace = 0;  ///< Of the most demanding task or setup, with one source at a time.

  std::size_t total() const { return nodes + workspace; }
};

class Graph {
 public:
  /// Checks the job and builds all its nodes and tasks, without field work. Throws one InputError with every fault.
  Graph(Context& context, Job job);

  Context& context() const { return context_; }

  /// The job with its defaults filled in.
  const Json& effective_job() const { return job_.document; }
  const MemoryNeed& memory() const { return memory_; }
  /// The peak with the batches of sources that fit this machine. Collective.
  std::size_t expected_peak() const;
  const std::vector<std::shared_ptr<Task>>& tasks() const { return tasks_; }

  /// Records a use of a file by `user`, a JSON path or an option. Throws an InputError if that makes two uses of a file
  /// that is written.
  void claim_file(const std::string& name, const std::string& user, bool writes);

  /// Throws an InputError if the backend has too little memory.
  void require_memory() const;

  /// Call the functions of the same names on every node, and throw one InputError with every fault.
  void load();
  void check_inputs();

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

 private:
  friend class Config;

  struct FileUse {
    std::string canonical_name;
    std::string user;
    bool writes;
  };

  std::shared_ptr<Node> named(const std::string& name);
  std::shared_ptr<Node> build(const std::string& path);
  void settle(const std::string& path, const Json& value);
  void add_faults(const InputError& error, const std::string& path);
  void for_each_node(void (Node::*action)());

  Context& context_;
  Job job_;
  std::set<std::string> broken_;                                      ///< Paths of the objects that cannot be built.
  std::vector<std::pair<std::string, std::shared_ptr<Node>>> built_;  ///< By path; a node follows those that it uses.
  std::vector<std::shared_ptr<Task>> tasks_;
  std::vector<FileUse> files_;
  MemoryNeed memory_;
};

}  // namespace trefoil
