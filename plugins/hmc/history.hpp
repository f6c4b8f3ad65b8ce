// A file with one line of JSON per trajectory. The first rank holds it open, and locked against a second run.
#pragma once

#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "trefoil/core/json.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil::hmc {

/// Each line states it.
inline constexpr int history_version = 1;

// These functions read a history, and are not collective.

/// True for a file that is absent. Throws an InputError if another run is writing it.
bool history_is_empty(const std::string& path);

/// A history, cut after one of its entries.
struct HistoryCut {
  bool found = true;             ///< Whether sound lines lead up to that entry. If not, nothing is kept.
  Json entries = Json::array();  ///< Up to and including it,
  std::uint64_t kept_bytes = 0;  ///< and the length of their lines.
  std::int64_t dropped_lines = 0;
  std::uint64_t file_bytes = 0;
};

/// `last` is null to keep no entry. The second throws an InputError if it is not found.
HistoryCut history_cut_at(const std::string& path, const Json& last);
HistoryCut required_history_cut(const std::string& path, const Json& last);

/// The text of the lines that the cut keeps.
std::string kept_history(const std::string& path, const HistoryCut& cut);

/// Whether the second history begins with all the trajectories of the first, and with the same results.
bool history_is_repeated(const std::string& old_path, const std::string& new_path);

/// Every call is collective.
class HistoryFile {
 public:
  /// Creates the file if need be, and changes no line. Throws an InputError if another process has it.
  HistoryFile(std::string path, Communicator& communicator);

  /// Removes the lines that the first rank's cut drops.
  void rewind_to(const HistoryCut& cut);

  /// With `durable`, the line is on the disk when this returns. A failure leaves no part of it.
  void append(const Json& entry, bool durable);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  Communicator& communicator_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace trefoil::hmc
