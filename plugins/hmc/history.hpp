// A file with one line of JSON per trajectory. The first rank holds it open, and locked against a second run.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "trefoil/core/json.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil::hmc {

/// Each line states it.
inline constexpr int history_version = 1;

// These functions read a history, and are not collective.

/// True for a file that is absent. Throws an InputError if another run is writing it.
bool history_is_empty(const std::string& path);

/// Whether sound lines lead up to the entry `last`. The second throws an InputError if not.
bool history_leads_to(const std::string& path, const Json& last);
void require_history_leads_to(const std::string& path, const Json& last);

/// The text of a history that leads to `last`: its lines up to and including that, and the number of those after.
struct HistoryCut {
  std::string kept;
  std::int64_t dropped_lines;
};
HistoryCut history_cut_at(const std::string& path, const Json& last);

/// Whether the second history begins with all the trajectories of the first, and with the same results.
bool history_is_repeated(const std::string& old_path, const std::string& new_path);

/// Every call is collective.
class HistoryFile {
 public:
  /// Creates the file if need be, and changes no line. Throws an InputError if another process has it.
  HistoryFile(std::string path, Communicator& communicator);

  /// The entries up to and including `last`, which is null for none. It removes all that follow, unless the file lacks
  /// `last`: then it throws an InputError.
  Json rewind_to(const Json& last);

  /// With `durable`, the line is on the disk when this returns. A failure leaves no part of it.
  void append(const Json& entry, bool durable);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  Communicator& communicator_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace trefoil::hmc
