#include "trefoil/gauge/rational_approximation.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/gauge/fermion_term.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil {
namespace {

double largest_error(const RationalFunction& function, const std::array<double, 2>& interval) {
  constexpr int points = 1000;
  double largest = 0;
  for (int n = 0; n <= points; ++n) {
    const double x = interval[0] * std::pow(interval[1] / interval[0], static_cast<double>(n) / points);
    largest = std::max(largest, std::abs(1 - std::sqrt(x) * function(x)));
  }
  return largest;
}

}  // namespace

double RationalFunction::operator()(double x) const {
  double value = factor;
  for (std::size_t k = 0; k < shifts.size(); ++k) value *= (x + zeros[k]) / (x + shifts[k]);
  return value;
}

std::vector<double> residues(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> result(b.size(), 1);
  for (std::size_t k = 0; k < b.size(); ++k) {
    for (std::size_t m = 0; m < b.size(); ++m) result[k] *= (a[m] - b[k]) / (m == k ? 1 : b[m] - b[k]);
  }
  return result;
}

RationalApproximation::RationalApproximation(const Config& config,
                                             const std::function<RationalFunction(double, double)>& make)
    : config_(config), op_(differentiable_operator(config)), interval_(config) {
  const auto* form = ability<HermitianForm>(*op_);
  gamma_ = (form != nullptr ? form->hermitian_factor() : std::nullopt).value_or(SpinMatrix{});
  if (gamma_.empty()) {
    config.fail("operator",
                "this operator has no Hermitian form; use the doublet or one flavour with mu = 0, or the term "
                "determinant_power");
  }
  function_ = make(interval()[0], interval()[1]);
  error_ = largest_error(function_, interval());
  interval_.watch(squared());
}

OperatorPtr RationalApproximation::squared() const { return normal_operator(schur_complement(op_, {})); }

Json RationalApproximation::definition() const { return defining_keys(config_); }

void RationalApproximation::describe(Json& report) const {
  report["relative_error"] = error();
  report["factor"] = function_.factor;
  report["zeros"] = function_.zeros;
  report["shifts"] = function_.shifts;
}

}  // namespace trefoil
