// Errors that are the user's to mend. Any other exception is a fault of the machine or of the code.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace trefoil {

struct Fault {
  std::string path;  ///< A JSON pointer into the job; empty if the fault lies elsewhere.
  std::string message;

  bool operator==(const Fault&) const = default;
};

/// A bad job, option or input file: exit status 2. `what()` has one line per fault.
class InputError : public std::runtime_error {
 public:
  explicit InputError(std::vector<Fault> faults);
  explicit InputError(const std::string& message) : InputError("", message) {}
  InputError(const std::string& path, const std::string& message) : InputError(std::vector{Fault{path, message}}) {}

  const std::vector<Fault>& faults() const { return faults_; }

 private:
  std::vector<Fault> faults_;
};

/// A task could not reach the accuracy that it was asked for: exit status 3.
class NotConverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace trefoil
