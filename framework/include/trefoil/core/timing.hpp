// Telling where the time goes: for the report, and for a vendor's profiler.
#pragma once

#include <chrono>
#include <string>

#include "trefoil/field/backend.hpp"

namespace trefoil {

/// Wall time since it was made. It does not wait for a device.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The time of `work`, from an idle device to an idle device.
template <class Work>
double seconds_on(Backend& backend, const Work& work) {
  backend.synchronize();
  const Stopwatch watch;
  work();
  backend.synchronize();
  return watch.seconds();
}

/// Names its lifetime in a profiler's timeline, by NVTX or roctx.
class ProfileRange {
 public:
  ProfileRange(Backend& backend, const std::string& name) : backend_(backend) { backend.begin_range(name.c_str()); }
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange() { backend_.end_range(); }

 private:
  Backend& backend_;
};

}  // namespace trefoil
