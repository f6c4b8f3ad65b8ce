// Nodes that keep vectors adapted to the links, as multigrid does.
#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "trefoil/core/json.hpp"
#include "trefoil/field/field.hpp"

namespace trefoil {

/// Sets of fields, and what else it takes to go on from them. The fields are on all sites, in single or double.
struct Snapshot {
  Json state = Json::object();
  std::vector<std::vector<Field>> sets = {};
};

/// An ability of a Node. `Config::nodes_with<Adaptive>()` finds those of a job.
class Adaptive {
 public:
  /// Before their next use, the vectors are improved on the links of that moment, or sought anew.
  virtual void refresh() = 0;
  virtual void reset() = 0;

  /// Does now what the next use would do first. Collective.
  virtual void prepare() = 0;

  /// All that later solves depend on, beside the links. It does no work, and the fields are the node's own: they hold
  /// values if `state["ready"]` is true, and always have their spaces.
  virtual Snapshot snapshot() const = 0;

  /// Goes on from `state`, once the links are in place and the fields of `snapshot()` hold their values. On the same
  /// backend and grid, later solves then give the bits that they gave after the snapshot. Throws an InputError if the
  /// state is that of a node with other settings.
  virtual void resume(const Json& state) = 0;

  /// The settings that decide which vectors a setup finds. The vectors outlast a host's change of any other. Null
  /// stands for all settings.
  virtual Json recipe() const { return nullptr; }

  /// The temporary memory of `prepare`.
  virtual std::size_t workspace() const { return 0; }

 protected:
  ~Adaptive() = default;
};

}  // namespace trefoil
