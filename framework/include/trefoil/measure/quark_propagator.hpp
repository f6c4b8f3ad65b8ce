// Solutions that stay in the backend's memory, for any number of tasks.
#pragma once

#include <memory>

#include "trefoil/linear/solver.hpp"
#include "trefoil/measure/quark_smearing.hpp"
#include "trefoil/measure/source.hpp"

namespace trefoil {

/// One field for each field of a source. They take their memory for as long as anyone holds this object.
class Columns : public Component {
 public:
  /// For reading only. They are computed when first asked for, and again after a change of links. Collective.
  virtual Fields current() = 0;

  /// The temporary memory of `current`, as in Task. A task counts it as its own.
  virtual std::size_t workspace() const = 0;
  virtual std::size_t expected_workspace() const = 0;
};

/// A node of kind "quark": S = M^-1 eta for each field eta of a source.
class QuarkPropagator : public Node {
 public:
  /// S, or with a smearing W S. A task asks in its constructor, so that the memory is predicted. All who name the same
  /// smearing share one result. Throws an InputError if the smearing does not fit.
  virtual std::shared_ptr<Columns> columns(const std::shared_ptr<const QuarkSmearing>& at_sink) = 0;

  /// Of the columns.
  virtual Space space() const = 0;

  virtual const Source& source() const = 0;
  virtual OperatorPtr dirac() const = 0;
  virtual const Solver& solver() const = 0;

  /// psi(x + L_d) = exp(i pi theta_d) psi(x)
  virtual std::array<double, dimensions> theta() const = 0;
};

}  // namespace trefoil
