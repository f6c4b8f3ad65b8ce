// The file that --report names. Until the run ends, finished tasks are kept beside it in FILE.partial, so that a run
// that is killed loses neither them nor an earlier report.
#pragma once

#include <chrono>
#include <string>

#include "trefoil/graph.hpp"

namespace trefoil::cli {

class ReportFile {
 public:
  /// Throws an InputError if the file cannot be written, or if the job uses it.
  ReportFile(std::string path, Graph& graph);

  /// A failure is only a warning, since there may be room again at the end.
  void keep(const Json& report);

  void finish(const Json& report);

 private:
  std::string path_;
  std::string partial_path_;  ///< Empty for a stream.
  Log& log_;
  std::chrono::steady_clock::time_point next_keep_;
};

}  // namespace trefoil::cli
