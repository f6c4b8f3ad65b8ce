// The file that --report names. Until the run ends, finished tasks are kept beside it in FILE.partial, so that a run
// that is killed loses neither them nor an earlier report.
#pragma once

#include <optional>
#include <string>

#include "trefoil/core/graph.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/file/file_lock.hpp"

namespace trefoil::cli {

/// A report as the contents of a file.
std::string report_text(const Json& report);

class ReportFile {
 public:
  /// Throws an InputError if the file cannot be written, or if the job, a chain or another run uses it.
  ReportFile(std::string path, Graph& graph);

  /// After the first calls, it skips as many as it takes to use a twentieth of the time at most.
  /// A failure is only a warning, since there may be room again at the end.
  void keep(const Json& report);

  void finish(const Json& report);

 private:
  std::string path_;
  std::string partial_path_;  ///< Empty for a stream.
  Log& log_;
  std::optional<FileLock> lock_;
  Stopwatch age_;
  int keeps_ = 0;
  double keeping_seconds_ = 0;
};

}  // namespace trefoil::cli
