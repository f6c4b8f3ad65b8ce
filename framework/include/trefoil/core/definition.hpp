// What a node is, as opposed to how it is computed. A checkpoint keeps the definitions of its action's terms, and a
// chain does not resume if they describe another distribution.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trefoil/core/config.hpp"

namespace trefoil {

/// An ability of a Node.
class Defined {
 public:
  /// An object with the node's `type` and all that its results depend on, except the gauge field that it acts on. It
  /// holds no name of another node, and nothing that changes only the speed or the accuracy. Checkpoints store it, so a
  /// later version of the node has to return the same for the same physics.
  virtual Json definition() const = 0;

 protected:
  ~Defined() = default;
};

/// The usual definition, for a node to return: its own keys, with each node that they name replaced by its definition.
/// It leaves out the keys in `technical`, and those that name a gauge field, a solver or an eigensolver.
Json defining_keys(const Config& config, const std::vector<std::string_view>& technical = {});

/// The definition of the node at a key. For a node that lacks the ability, it holds all `defining_keys` other than
/// `force_tolerance`, `action_tolerance` and `link_reals`.
Json definition_of(const Config& config, std::string_view key);

/// Such a definition extends the form in the checkpoints of version 0.1.0. That form lacks `gauge`, `solver`, `lowest`
/// and `highest`, and has a node's name for every key but `operator` and `approximation`. The rest is under this key.
inline constexpr const char* further_keys = "further keys";

/// An ability of a Node whose results depend slightly on keys that its definition leaves out.
class Approximate {
 public:
  /// Those keys and their values. A chain may change them, and its history records them.
  virtual Json accuracy() const = 0;

 protected:
  ~Approximate() = default;
};

/// An ability of a Node whose contents come from one file. A chain that starts from such links is named after the
/// contents, so the file may move.
class ReadFromFile {
 public:
  /// The node's key that names the file.
  virtual std::string file_key() const = 0;

 protected:
  ~ReadFromFile() = default;
};

/// The gauge nodes that a node names, directly or through its operators, approximations, terms, sources and quarks.
std::vector<std::shared_ptr<Node>> gauge_nodes_of(const Config& config);

}  // namespace trefoil
