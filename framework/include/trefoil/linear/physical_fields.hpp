// Operators whose own fields are not the quark fields, such as domain walls with their fifth dimension.
#pragma once

#include "trefoil/linear/operator.hpp"

namespace trefoil {

/// An ability of an Operator A. The quark's propagator is S = E A^-1 I, for two linear maps: I imports a physical
/// source and E exports a physical solution. SourceLoop applies both, so tasks see only physical fields. Solvers, their
/// tolerances and their residuals concern A's own fields.
class PhysicalFields {
 public:
  /// It has the backend, precision and time extent of A's space.
  virtual Space physical_space() const = 0;

  /// b = I eta. Collective.
  virtual void import_source(const Field& b, const Field& eta) const = 0;

  /// psi = E x. Collective.
  virtual void export_solution(const Field& psi, const Field& x) const = 0;

  /// The temporary memory of either.
  virtual std::size_t mapping_workspace() const { return 0; }

 protected:
  ~PhysicalFields() = default;
};

/// An ability of a domain-wall operator, beside PhysicalFields. Its fields hold `slices()` spinors a site, one after
/// the other, so the fifth dimension is a number of components like any other.
class FifthDimension {
 public:
  virtual int slices() const = 0;

  /// As `export_solution`, for the quark field in the middle of the fifth dimension. Its correlator measures what is
  /// left of the breaking of chiral symmetry.
  virtual void export_midpoint(const Field& psi, const Field& x) const = 0;

  /// Whether the operator is the regulator, by whose determinant that of a quark is divided.
  virtual bool is_pauli_villars() const = 0;

 protected:
  ~FifthDimension() = default;
};

/// The space of an operator's sources and solutions: its own, unless it has the ability.
inline Space physical_space_of(const Operator& op) {
  const auto* physical = ability<PhysicalFields>(op);
  return physical != nullptr ? physical->physical_space() : op.space();
}

}  // namespace trefoil
