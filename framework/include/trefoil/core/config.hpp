// A node's view of its own JSON object.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trefoil/core/component.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/json.hpp"

namespace trefoil {

class Context;
class FileUses;
class Graph;

/// The object has passed its schema and has its defaults filled in. A Config is valid while its Graph lives.
class Config {
 public:
  Config(Graph& graph, std::string path) : graph_(&graph), path_(std::move(path)) {}

  Context& context() const;
  const Json& json() const;

  /// The JSON pointer of the object, or of one of its keys, for error messages.
  const std::string& path() const { return path_; }
  std::string path(std::string_view key) const { return path_ + "/" + std::string(key); }

  bool has(std::string_view key) const;

  /// T is bool, int, std::uint64_t, double, std::string, Coordinate or Precision.
  /// A key may lead into the value, as in "levels/0/block".
  template <class T>
  T get(std::string_view key) const;

  template <class T>
  std::optional<T> find(std::string_view key) const {
    return has(key) ? std::optional(get<T>(key)) : std::nullopt;
  }

  /// The name of a file that the node reads, or of one that it writes; a relative one starts at the job file. A file
  /// that is written can have no other use in the job, which would lose data or read it stale.
  std::string file(std::string_view key) const { return claimed_file(key, false); }
  std::string output_file(std::string_view key) const { return claimed_file(key, true); }

  /// The files of all nodes that are built so far. By the time of `load` and `check_inputs`, that is the whole job.
  const FileUses& files() const;

  /// Writes a value that the node has chosen into the effective job, with its defaults filled in. Throws an InputError
  /// if it fails the schema. References from `json()` do not outlast it.
  void settle(std::string_view key, const Json& value) const;

  /// The node that the key names or holds inline. A named node is built once and shared.
  template <class T>
  std::shared_ptr<T> node(std::string_view key) const {
    auto found = std::dynamic_pointer_cast<T>(any_node(key));
    if (!found) fail(key, "this node does not implement the interface of its kind");
    return found;
  }

  /// The nodes built so far that have an ability, by JSON path. A task's constructor sees all named nodes, and the
  /// inline ones that it has asked for.
  template <class Ability>
  std::map<std::string, std::shared_ptr<Ability>> nodes_with() const {
    std::map<std::string, std::shared_ptr<Ability>> found;
    for (const auto& [node_path, built] : built_nodes()) {
      auto able = std::dynamic_pointer_cast<Ability>(built);
      if (!able) continue;
      hold(node_path);
      found[node_path] = std::move(able);
    }
    return found;
  }

  /// The object of that node.
  Config of(std::string_view key) const;

  [[noreturn]] void fail(std::string_view key, const std::string& message) const {
    throw InputError(path(key), message);
  }

 private:
  std::shared_ptr<Node> any_node(std::string_view key) const;
  const std::vector<std::pair<std::string, std::shared_ptr<Node>>>& built_nodes() const;
  void hold(const std::string& node_path) const;
  std::string claimed_file(std::string_view key, bool writes) const;

  Graph* graph_;
  std::string path_;
};

}  // namespace trefoil
