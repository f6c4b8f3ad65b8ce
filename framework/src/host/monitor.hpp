// The log of a context that a host program owns.
#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <vector>

#include "trefoil.h"
#include "trefoil/core/log.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil::host {

class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted by the host"; }
};

class Monitor final : public Log {
 public:
  explicit Monitor(std::shared_ptr<Communicator> ranks) : ranks_(std::move(ranks)) {}

  /// As trefoil_set_monitor.
  void attach(trefoil_monitor callback, void* user);

  /// The first hundred.
  const std::vector<std::string>& warnings() const { return warnings_; }

  void note(const std::string& line) override { tell(TREFOIL_NOTE, line); }
  void warn(const std::string& line) override;

  /// These two are collective, so that all ranks stop at the same point. `progress` throws Interrupted.
  bool wants_progress() override;
  void progress(const std::string& line) override;

 private:
  using Clock = std::chrono::steady_clock;

  bool tell(trefoil_message kind, const std::string& line) const;
  bool on_any_rank(bool mine) const;

  std::shared_ptr<Communicator> ranks_;
  trefoil_monitor callback_ = nullptr;
  void* user_ = nullptr;
  std::vector<std::string> warnings_;
  Clock::time_point last_progress_;
  unsigned polls_ = 0;
};

}  // namespace trefoil::host
