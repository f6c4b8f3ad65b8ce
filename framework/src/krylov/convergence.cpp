#include "trefoil/krylov/convergence.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/krylov/batch.hpp"

namespace trefoil::krylov {

Convergence::Convergence(const Binding& binding, Field x, Field b, double requested, int patience, bool leads)
    : binding_(&binding),
      x_(std::move(x)),
      b_(std::move(b)),
      requested_(requested),
      patience_(patience),
      leads_(leads) {}

std::vector<Field> Convergence::start(const std::vector<Convergence*>& sources, bool guess) {
  std::vector<Field> b = gather(sources, &Convergence::b_);
  const std::vector<double> sizes = norms(b, norm2(b));
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i]->reference_ = sizes[i];
  if (guess) return check(sources);
  set_zero(gather(sources, &Convergence::x_));
  for (Convergence* source : sources) source->judge(source->b_, source->reference_);
  return b;
}

std::vector<Field> Convergence::check(const std::vector<Convergence*>& sources) {
  const Binding& binding = *sources.front()->binding_;
  std::vector<Field> residuals = make_fields(binding.op->space(), sources.size());
  binding.op->apply(residuals, gather(sources, &Convergence::x_));
  binding.statistics->operator_applications += std::ssize(sources);
  const std::vector<double> sizes =
      norms(residuals, axpby_norm2(1.0, gather(sources, &Convergence::b_), -1.0, residuals));
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i]->judge(residuals[i], sizes[i]);
  return residuals;
}

void Convergence::count(int iterations, double estimate) {
  result_.iterations += iterations;
  estimate_ = estimate;
  if (leads_ && reference_ != 0) binding_->statistics->record(result_.iterations, relative(estimate));
}

void Convergence::accept_estimate() {
  conclude(estimate_, true);
  stopped_ = true;
}

void Convergence::give_up(const std::string& reason) {
  if (!finished()) result_.failure = reason;
  stopped_ = true;
}

/// Of the relative and the absolute criterion, either suffices.
double Convergence::largest_residual() const {
  if (!binding_->has_criterion()) return requested_ * reference_;
  if (!binding_->tolerance && !binding_->absolute_tolerance) return unlimited;
  return std::max(binding_->tolerance.value_or(0) * reference_, binding_->absolute_tolerance.value_or(0));
}

/// The heavy-quark residual is known at checks only. Between them, it is taken to fall like |b - A x|.
double Convergence::target() const {
  constexpr double margin = 0.5;
  const double wanted = binding_->heavy_quark_tolerance.value_or(unlimited);
  return std::min(largest_residual(), heavy_quark_ > wanted ? margin * residual_ * wanted / heavy_quark_ : unlimited);
}

void Convergence::judge(const Field& residual, double size) {
  constexpr double progress = 0.95;
  if (reference_ == 0) reference_ = size;
  if (binding_->heavy_quark_tolerance) heavy_quark_ = size == 0 ? 0 : heavy_quark_residual(residual, x_);
  conclude(size, heavy_quark_ <= binding_->heavy_quark_tolerance.value_or(unlimited));

  ++checks_since_best_;
  for (const auto& [now, best] : {std::pair{residual_, &best_}, {heavy_quark_, &best_heavy_quark_}}) {
    if (now < progress * *best) {
      *best = now;
      checks_since_best_ = 0;
    }
  }
  if (checks_since_best_ >= patience_) give_up(binding_->bounded ? "" : why_stalled());
}

void Convergence::conclude(double residual, bool other_criteria_met) {
  residual_ = residual;
  result_.true_residual = relative(residual);
  if (result_.iterations == 0) result_.initial_residual = result_.true_residual;
  const bool finite = std::isfinite(result_.true_residual);
  result_.converged = finite && residual <= largest_residual() && other_criteria_met;
  if (leads_) binding_->statistics->record(result_.iterations, result_.true_residual);
  if (!finite) give_up("the residual is not finite; the source or the operator holds NaN, or overflows");
}

std::string Convergence::why_stalled() const {
  const Precision precision = binding_->op->space().precision;
  if (residual_ <= largest_residual()) {
    return text("the heavy-quark residual has stopped falling at {:.1e}; raise `heavy_quark_tolerance`", heavy_quark_);
  }
  if (result_.true_residual < rounding_floor(precision)) {
    return text("the tolerance {:g} is beyond {} precision; raise it", relative(largest_residual()),
                name_of(precision));
  }
  return "the residual has stopped falling; the operator is singular, overflows, or needs a finer `precision` or "
         "another method";
}

}  // namespace trefoil::krylov
