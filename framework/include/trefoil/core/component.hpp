// What plugins are made of.
#pragma once

#include "trefoil/core/json.hpp"

namespace trefoil {

/// Anything that a plugin creates: a node of a job, or a service such as a backend.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;
};

/// An object of a job. Its constructor takes a `const Config&`, finds every fault that it can, and does no field work:
/// that is what lets a job be checked in full before it runs.
class Node : public Component {
 public:
  /// Reads the node's input files. Called once, before the first task that uses the node.
  virtual void load() {}

  /// Finds the faults that `load` would, without keeping the data.
  virtual void check_inputs() {}

  /// Adds what the node has found or done to an object, which the report lists under the node's JSON path.
  virtual void describe(Json& /*report*/) const {}
};

}  // namespace trefoil
