// A file with one line of JSON per trajectory. The first rank holds it open, and locked against a second run.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "trefoil/communicator.hpp"
#include "trefoil/json.hpp"

namespace trefoil::hmc {

/// Each line states it.
inline constexpr int history_version = 1;

/// Every call is collective.
class HistoryFile {
 public:
  /// Creates the file if need be, and changes no line. Throws an InputError if another process has it.
  HistoryFile(std::string path, Communicator& communicator);

  /// The entries up to and including `last`, which is null for none. It removes all that follow, unless the file lacks
  /// `last`: then it throws an InputError.
  Json rewind_to(const Json& last);

  bool empty() const;

  /// With `durable`, the line is on the disk when this returns. A failure leaves no part of it.
  void append(const Json& entry, bool durable);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  Communicator& communicator_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace trefoil::hmc
