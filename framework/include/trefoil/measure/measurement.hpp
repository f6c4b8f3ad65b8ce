// What a Markov chain asks of the tasks that run along it.
#pragma once

#include <optional>
#include <string>

namespace trefoil {

class GaugeField;

/// An ability of a Task that must not repeat itself along a Markov chain, because it draws noise or writes a file.
class PerTrajectory {
 public:
  /// Called before each `run`, with a number from 1 on.
  virtual void set_trajectory(int number) = 0;

 protected:
  ~PerTrajectory() = default;
};

/// An ability of a PerTrajectory task that writes the file `numbered_name(stem, trajectory)` by a rename.
class NumberedOutput {
 public:
  /// Returns the stem. From then on the chain, and not the task, sees to it that no file is lost.
  virtual std::string join_chain() = 0;

 protected:
  ~NumberedOutput() = default;
};

/// Where links come from.
struct ChainLabel {
  std::optional<int> trajectory;
  std::string chain;   ///< Hexadecimal digits. A file that states them belongs to that chain, and to no other writer.
  std::string action;  ///< One line.
};

/// An ability of a Task that saves links, and can state their origin in the file.
class LabelledOutput {
 public:
  /// The label holds until the links of `gauge` change.
  virtual void set_label(const GaugeField& gauge, const ChainLabel& label) = 0;

 protected:
  ~LabelledOutput() = default;
};

}  // namespace trefoil
