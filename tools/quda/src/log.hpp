#pragma once

#include <cstdio>
#include <set>
#include <string>

#include "quda.h"

namespace trefoil_quda {

/// Only the first process writes to it.
class Log {
 public:
  void configure(QudaVerbosity verbosity, std::string prefix, std::FILE* file);

  /// If the host's verbosity is at least `level`.
  void say(QudaVerbosity level, const std::string& text) const;
  void say_once(QudaVerbosity level, const std::string& text);
  void warn(const std::string& text) const { say(QUDA_SILENT, "warning: " + text); }

  /// From whichever process asks.
  void print(const std::string& text) const;

  /// Writes to stderr, and ends all processes.
  [[noreturn]] void fail(const std::string& text, int status) const;

 private:
  QudaVerbosity verbosity_ = QUDA_SUMMARIZE;
  std::string prefix_;
  std::FILE* file_ = stdout;
  std::set<std::string> said_;
};

}  // namespace trefoil_quda
