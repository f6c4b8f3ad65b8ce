// Which node of a job uses which, found from the schemas alone.
#pragma once

#include <string>
#include <vector>

#include "trefoil/core/job.hpp"
#include "trefoil/core/registry.hpp"

namespace trefoil::cli {

struct Stack {
  /// Throws an InputError with all that the schemas find wrong in the job.
  static Stack of(Job job, const Registry& registry);

  struct Use {
    std::string key;  ///< Within the user, as in "levels/0/smoother".
    std::size_t entry;
  };

  /// A node or a task.
  struct Entry {
    std::string name;  ///< The key in `nodes`, the JSON path of a task, or empty for an inline node.
    std::string type = {};
    std::vector<std::string> settings = {};  ///< "key=value", where that is not the default.
    std::vector<Use> uses = {};
    int users = 0;
  };

  std::vector<Entry> entries;  ///< The tasks, the named nodes, and then the inline nodes.
  std::size_t tasks = 0;
};

}  // namespace trefoil::cli
