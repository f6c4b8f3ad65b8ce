// The base of a textbook operator that states what it makes of one site. It computes in double, and the backend rounds
// the result to the field's precision.
#pragma once

#include "host_field.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::reference {

/// It reads the keys `gauge` and `boundary`. Its diagonal blocks do not depend on the links.
class BlockOperator : public Operator,
                      public PrecisionCopies,
                      public EvenOddBlocks,
                      public LinkDerivative,
                      public Defined,
                      public Parametrised {
 public:
  Space space() const final { return space_; }
  void apply(Fields out, Fields in, Adjoint adjoint) const final;
  void diagonal(Fields out, Fields in, Adjoint adjoint) const final;
  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const final;
  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const final;
  const GaugeField& gauge() const final { return *gauge_; }
  double log_determinant(Parity /*parity*/) const final { return 0; }
  Json definition() const final;
  DiracParameters dirac_parameters() const final { return stated_parameters(config_); }

 protected:
  using Values = Eigen::VectorXcd;
  using SiteFunction = std::function<Values(const Coordinate&)>;

  /// It reads so many sites away.
  BlockOperator(const Config& config, int components, Precision precision, int depth);

  virtual Values local(const Values& psi, bool inverse, Adjoint adjoint) const = 0;
  /// The off-diagonal part of the operator times psi, at any local site. Collective.
  virtual SiteFunction hops(const Field& psi, Adjoint adjoint) const = 0;

  /// The boundary phase of psi(x + steps d), in the row of the local site x.
  Complex phase(const Coordinate& x, int d, int steps) const;
  /// Sets each site of a field.
  static void set_sites(const Field& out, const SiteFunction& value);
  static Values values_at(const HostField& field, const Coordinate& x, int components) {
    return Eigen::Map<const Values>(field.at(x), components);
  }

  Config config_;

 private:
  void multiply_locally(Fields out, Fields in, bool inverse, Adjoint adjoint) const;
  static Field on_all_sites(const Field& field);

  std::shared_ptr<const GaugeField> gauge_;
  Space space_;
  std::array<Complex, 4> phases_;
};

}  // namespace trefoil::reference
