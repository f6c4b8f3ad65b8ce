// The files that the tasks of one configuration write, such as propagators.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "trefoil/core/campaign.hpp"

namespace trefoil::cli {

/// While the configuration is unfinished, a hidden mark beside each file names its result. Only a file with that mark
/// may be replaced. A Markov chain guards its own files. No call is collective.
class TaskFiles {
 public:
  /// `keys` are the JSON paths of all files that the job writes.
  TaskFiles(const Expansion& expansion, const std::vector<std::string>& keys);

  /// Throws an InputError if a file exists, and an unfinished run of this configuration has not left it.
  void require_free() const;

  /// Before the tasks run. Throws std::system_error.
  void mark() const;

  /// After the result is written.
  void unmark() const;

 private:
  struct File {
    std::string key;
    std::filesystem::path path, mark;
    std::string owner;  ///< The result, relative to the file.
  };

  std::vector<File> files_;
};

}  // namespace trefoil::cli
