// JSON pointers into a job.
#pragma once

#include <string>

namespace trefoil {

inline bool within(const std::string& inner, const std::string& path) {
  return inner == path || inner.starts_with(path + "/");
}

/// The named node or the task in which a path lies.
inline std::string outermost(const std::string& path) {
  static_assert(std::string_view("/nodes/").size() == std::string_view("/tasks/").size());
  return path.substr(0, path.find('/', std::string_view("/nodes/").size()));
}

}  // namespace trefoil
