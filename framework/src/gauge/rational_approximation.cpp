#include "trefoil/gauge/rational_approximation.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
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
    : config_(config),
      op_(differentiable_operator(config)),
      interval_{config.get<double>("interval/0"), config.get<double>("interval/1")} {
  constexpr double widest = 1e12;
  constexpr double narrowest = 1.1;
  if (interval_[1] < narrowest * interval_[0] || interval_[1] > widest * interval_[0]) {
    config.fail("interval", text("expected [lowest, highest] with a ratio from {} to {:g}", narrowest, widest));
  }
  const auto* form = ability<HermitianForm>(*op_);
  gamma_ = (form != nullptr ? form->hermitian_factor() : std::nullopt).value_or(SpinMatrix{});
  if (gamma_.empty()) {
    config.fail("operator", "this operator has no Hermitian form; use the doublet, or one flavour with mu = 0");
  }
  function_ = make(interval_[0], interval_[1]);
  error_ = largest_error(function_, interval_);

  // The lower edge is dense, so a Ritz value is only about as good as its residual.
  constexpr double roughest = 1e-4;
  const double tolerance = std::min(roughest, interval_[0] / interval_[1] / 5);
  const Json defaults = {
      {"lowest",
       {{"type", "lanczos"}, {"count", 1}, {"tolerance", tolerance}, {"precision", "single"}, {"chebyshev", 60}}},
      {"highest", {{"type", "lanczos"}, {"count", 1}, {"end", "highest"}, {"tolerance", roughest}}}};
  for (const auto& [end, eigensolver] : defaults.items()) {
    if (!config.has(end)) config.settle(end, eigensolver);
    const auto search = config.node<Eigensolver>(end);
    if (search->end().value_or(end) != end) {
      config.fail(end, text(R"(this eigensolver seeks the other end; give it "end": "{}")", end));
    }
    searches_.push_back(search->bind(squared(), Role::verified));
  }
}

OperatorPtr RationalApproximation::squared() const { return normal_operator(schur_complement(op_, {})); }

void RationalApproximation::check_spectrum(Json& report) const {
  const double lowest = find(0).front().value.real();
  const double highest = find(1).back().value.real();
  const bool inside = interval_[0] <= lowest && highest <= interval_[1];
  report = {{"lowest", lowest}, {"highest", highest}, {"inside", inside}};
  if (inside) return;
  config_.context().log().warn(text("{}: the spectrum [{:.4g}, {:.4g}] leaves the interval [{}, {}]; widen it",
                                    config_.path("interval"), lowest, highest, interval_[0], interval_[1]));
}

std::size_t RationalApproximation::search_workspace() const {
  return std::max(searches_[0]->workspace(), searches_[1]->workspace());
}

Json RationalApproximation::definition() const { return defining_keys(config_); }

void RationalApproximation::describe(Json& report) const {
  report["relative_error"] = error();
  report["factor"] = function_.factor;
  report["zeros"] = function_.zeros;
  report["shifts"] = function_.shifts;
}

std::vector<Eigenpair> RationalApproximation::find(int end) const {
  Spectrum spectrum = searches_[end]->solve();
  if (!spectrum.failure.empty()) throw NotConverged(text("the spectrum of {}: {}", path(), spectrum.failure));
  return std::move(spectrum.pairs);
}

}  // namespace trefoil
