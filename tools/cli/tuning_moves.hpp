// The changes that `trefoil tune` tries on a multigrid node. Its keys are named here, and nowhere else in the tuner.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "trefoil/core/config.hpp"

namespace trefoil::cli {

struct Move {
  std::string pointer;  ///< Of the value that it changes, within the node.
  bool needs_setup;
  /// Takes a step up (+1) or down (-1) in a node that has all its levels. Returns false if there is none.
  std::function<bool(Json& node, int direction)> step;
};

/// A multigrid node with the solvers that its levels name written out, so that moves can reach them.
Json movable(const Config& multigrid);

/// Those that keep the vectors come first.
std::vector<Move> moves_for(const Json& node);

}  // namespace trefoil::cli
