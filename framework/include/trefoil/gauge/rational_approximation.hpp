// Rational functions for the inverse square root, and the nodes that hold one for an operator.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "trefoil/core/config.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/gauge/spectral_interval.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil {

/// factor prod_k (x + zeros[k]) / (x + shifts[k]), with positive zeros and shifts. The shifts descend.
struct RationalFunction {
  double factor = 1;
  std::vector<double> zeros;
  std::vector<double> shifts;

  double operator()(double x) const;
};

/// The r_k for which prod_k (x + a_k) / (x + b_k) = 1 + sum_k r_k / (x + b_k).
std::vector<double> residues(const std::vector<double>& a, const std::vector<double>& b);

/// A node of kind "approximation": an R(x) close to 1 / sqrt(x) on the spectrum of Q^2, where Q = Gamma S is the
/// Hermitian form of an operator's Schur complement. The terms `rational` and `rational_correction` take any such node.
///
/// It reads the node's keys `operator` and `interval`, and the eigensolvers `lowest` and `highest`, which are optional.
class RationalApproximation : public Node, public Defined, public Parametrised {
 public:
  const std::string& path() const { return config_.path(); }
  const OperatorPtr& op() const { return op_; }
  /// Q^2
  OperatorPtr squared() const;
  const SpinMatrix& gamma() const { return gamma_; }
  const RationalFunction& function() const { return function_; }
  const std::array<double, 2>& interval() const { return interval_.ends(); }
  int degree() const { return static_cast<int>(function_.shifts.size()); }
  /// The largest |1 - sqrt(x) R(x)| on the interval.
  double error() const { return error_; }

  /// Finds the ends of the spectrum, writes them to `report`, and warns if they lie outside the interval.
  void check_spectrum(Json& report) const { interval_.check(report); }
  std::size_t search_workspace() const { return interval_.workspace(); }

  void describe(Json& report) const override;
  Json definition() const override;
  DiracParameters dirac_parameters() const override { return underlying_parameters(config_, "operator"); }

 protected:
  /// `make` returns R for the interval from its first argument to its second.
  RationalApproximation(const Config& config, const std::function<RationalFunction(double, double)>& make);

 private:
  Config config_;
  OperatorPtr op_;
  SpectralInterval interval_;
  SpinMatrix gamma_;
  RationalFunction function_;
  double error_ = 0;
};

}  // namespace trefoil
