#pragma once

namespace trefoil {

/// An ability of a Task that must not repeat itself along a Markov chain, because it draws noise or writes a file.
class PerTrajectory {
 public:
  /// Called before each `run`, with a number from 1 on.
  virtual void set_trajectory(int number) = 0;

 protected:
  ~PerTrajectory() = default;
};

}  // namespace trefoil
