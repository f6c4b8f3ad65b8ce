#include "trefoil/krylov/iterative.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::krylov {

namespace {

/// No preconditioner could mend a residual that is not finite, or that is already at the rounding of its precision.
Outcome outcome_of(const std::vector<SolveResult>& results, Precision precision) {
  const SolveResult& slowest = *std::ranges::max_element(results, {}, &SolveResult::iterations);
  const auto finite = [](const SolveResult& one) { return std::isfinite(one.true_residual); };
  const auto mendable = [&](const SolveResult& one) {
    return !one.converged && one.true_residual >= rounding_floor(precision);
  };
  return {slowest.iterations, slowest.true_residual / slowest.initial_residual,
          std::ranges::all_of(results, finite) && std::ranges::any_of(results, mendable)};
}

}  // namespace

double reliable_fall(const Binding& binding, const Convergence& convergence, int steps) {
  constexpr double usual = 0.1;
  constexpr int few_steps = 60;
  const bool waits = steps < few_steps && !convergence.stalls();
  return binding.reliable_delta.value_or(waits ? std::sqrt(epsilon(binding.inner->space().precision)) : usual);
}

Iterative::Iterative(Binding binding, Traits traits)
    : binding_(std::move(binding)),
      traits_(traits),
      limit_(binding_.max_iterations.value_or(binding_.bounded ? traits.bounded_limit : default_limit)) {}

std::size_t Iterative::workspace(std::size_t sources) const {
  std::size_t nested = 0;
  for (const auto& solver : preconditioners_) nested = std::max(nested, solver->workspace(sources));
  const std::size_t kept = (1 + traits_.kept) * space().bytes() + correction_space(space()).bytes();
  const std::size_t iterating =
      sources * traits_.temporary * space().bytes() + std::max(nested, sources * binding_.inner->workspace());
  const std::size_t checking =
      (binding_.bounded ? sources : 1) * (2 * binding_.op->space().bytes() + binding_.op->workspace());
  return sources * kept + std::max({iterating, checking, fallback_ ? fallback_->workspace(sources) : 0});
}

void Iterative::prepare() {
  for (const auto& solver : preconditioners_) solver->prepare();
}

void Iterative::forget() {
  for (const auto& solver : preconditioners_) solver->forget();
  if (fallback_) fallback_->forget();
}

bool Iterative::review(const Outcome& outcome) {
  bool changed = false;
  for (const auto& solver : preconditioners_) changed = solver->review(outcome) || changed;
  return changed;
}

/// Verified solves take true residuals one at a time, since those are their largest fields. Bounded ones are short,
/// and save waiting for the device by taking them together.
template <class Measure>
void Iterative::restart_all(const Batch& batch, const Measure& measure) {
  const std::size_t together = binding_.bounded ? batch.size() : 1;
  for (std::size_t first = 0; first < batch.size(); first += together) {
    const auto group = std::span(batch).subspan(first, together);
    const std::vector<Field> residuals = measure(gather(group, [](Source* source) { return &source->convergence; }));
    for (std::size_t i = 0; i < together; ++i) {
      Source& source = *group[i];
      if (iterations_left(source) <= 0) source.convergence.give_up(text("`max_iterations` is {}; raise it", limit_));
      source.due = false;
      if (source.convergence.finished()) continue;
      restart(source, residuals[i]);
      set_zero(source.dx);
      source.rr = source.largest_rr = 1;
      source.estimate = std::pow(source.convergence.residual() / source.unit, 2);
      source.last_update = source.convergence.result().iterations;
    }
  }
}

std::vector<SolveResult> Iterative::solve(Fields x, Fields b, const SolveRequest& request) {
  if (!binding_.bounded) prepare();
  const ProfileRange range(*b.space().backend, binding_.config.path());
  const SolverStatistics::Timer timer(*binding_.statistics, x.size());
  std::vector<SolveResult> results = resume(x, b, request, std::vector<int>(x.size()), true);
  if (binding_.bounded) return results;

  // The preconditioner hears of the iterations of CG as the steps that they are worth.
  const auto outcome = [&] {
    std::vector<SolveResult> weighted = results;
    for (std::size_t i = 0; fallback_ && i < x.size(); ++i) {
      weighted[i].iterations += static_cast<int>(paces_[i].spent * (1 / fallback_->step_cost() - 1));
    }
    return outcome_of(weighted, x.space().precision);
  };
  if (!review(outcome())) return results;

  const std::vector<SolveResult> failed = std::move(results);
  results = resume(x, b, {.tolerances = request.tolerances, .guess = true}, std::vector<int>(x.size()), true);
  if (const Outcome second = outcome(); second.failed) {
    finish_by_cg(x, b, request, results);
  } else {
    review(second);
  }
  for (std::size_t i = 0; i < x.size(); ++i) results[i].iterations += failed[i].iterations;
  return results;
}

void Iterative::finish_by_cg(Fields x, Fields b, const SolveRequest& request, std::vector<SolveResult>& results) {
  for (std::size_t i = 0; fallback_ && i < x.size(); ++i) {
    if (results[i].converged || !paces_[i].was_slow) continue;
    const SolveResult rest = fallback_->solve(x[i], b[i], {request.tolerance(i)}, Fallback::whole_budget).front();
    results[i].iterations += rest.iterations;
    results[i].true_residual = rest.true_residual;
    results[i].converged = rest.converged;
    if (rest.converged) results[i].failure.clear();
  }
}

std::vector<SolveResult> Iterative::resume(Fields x, Fields b, const SolveRequest& request,
                                           const std::vector<int>& done, bool writes_history) {
  constexpr int patience = 8;
  require_operands(x, binding_.op->space(), b, binding_.op->space());
  std::vector<Source> sources;
  sources.reserve(x.size());
  Batch running;
  for (std::size_t i = 0; i < x.size(); ++i) {
    sources.push_back({{binding_, x[i], b[i], request.tolerance(i), patience, writes_history && i == 0},
                       Field(space()),
                       Field(correction_space(space())),
                       make_fields(space(), traits_.kept)});
    sources.back().convergence.count(done[i], 0);
    running.push_back(&sources.back());
  }
  restart_all(running, [&](const auto& group) { return Convergence::start(group, request.guess); });
  for (Source& source : sources) source.pace.residual = source.convergence.residual();
  while (true) {
    std::erase_if(running, [](const Source* source) { return source->convergence.finished(); });
    if (running.empty()) break;
    iterate(running);
    reserve_.clear();
    update(running);
  }
  std::vector<SolveResult> results = gather(sources, [](const Source& source) { return source.convergence.result(); });
  paces_ = gather(sources, &Source::pace);
  for (std::size_t i = 0; i < x.size(); ++i) {
    binding_.statistics->iterations += results[i].iterations - done[i];
    results[i].iterations += paces_[i].spent;
  }
  return results;
}

void Iterative::update(const Batch& batch) {
  Batch unsettled;
  for (Source* source : batch) {
    if (!source->due) continue;
    Convergence& convergence = source->convergence;
    const bool spoilt = fallback_ && !std::isfinite(source->rr);  // CG needs an x to go on from.
    if (!spoilt) axpby(source->unit, source->dx, 1.0, convergence.x());
    const bool goes_on =
        iterations_left(*source) > 0 && source->unit * std::sqrt(source->estimate) > convergence.target();
    if (binding_.bounded && !goes_on) {
      convergence.accept_estimate();
    } else {
      unsettled.push_back(source);
    }
  }
  fall_back(unsettled);
  restart_all(unsettled, Convergence::check);
}

void Iterative::fall_back(const Batch& batch) {
  Batch slow;
  int budget = 0;
  for (Source* source : batch) {
    if (source->pace.budget > 0) slow.push_back(source);
    budget = std::max(budget, std::exchange(source->pace.budget, 0));
  }
  if (!fallback_ || slow.empty()) return;
  const auto each = [&](auto part) {
    return gather(gather(slow, [](Source* one) { return &one->convergence; }), part);
  };
  const std::vector<SolveResult> results =
      fallback_->solve(each(&Convergence::x), each(&Convergence::b), each(&Convergence::requested), budget);
  for (std::size_t i = 0; i < slow.size(); ++i) {
    slow[i]->pace.spent += results[i].iterations;
    slow[i]->pace.residual *= results[i].true_residual / results[i].initial_residual;
  }
}

void Iterative::restart(Source& source, const Field& residual) {
  source.unit = source.convergence.residual();
  axpby(1 / source.unit, residual, 0.0, source.r);
}

/// Written so that NaN asks for an update, which then reports it.
void Iterative::record(Source& source, double rr, double estimate, int iterations) const {
  constexpr int longest_unchecked = 1000;
  Convergence& convergence = source.convergence;
  source.rr = rr;
  source.largest_rr = std::max(source.largest_rr, rr);
  source.estimate = std::max(estimate, 0.0);
  const double residual = source.unit * std::sqrt(source.estimate);
  convergence.count(iterations, residual);
  const int done = convergence.result().iterations;
  if (fallback_) fallback_->judge(source.pace, done, residual, convergence.target());
  const double fall = traits_.keeps_direction ? reliable_fall(binding_, convergence, done - source.last_update)
                                              : trusted_fall(space().precision);
  source.due = source.due || source.pace.budget > 0 || !(residual > convergence.target()) ||
               !(rr > fall * fall * source.largest_rr) ||
               done >= std::min(limit_, source.last_update + longest_unchecked);

  Log& log = binding_.config.context().log();
  if (!binding_.bounded && log.wants_progress()) {
    log.progress(text("{}: iteration {}, residual {:.1e}", binding_.type, done, convergence.relative_estimate()));
  }
}

void Iterative::record(const Batch& batch, const Scalars& rr, int iterations) const {
  const std::vector<double> squares = rr.read_real();
  for (std::size_t i = 0; i < batch.size(); ++i) record(*batch[i], squares[i], squares[i], iterations);
}

void Iterative::bind_preconditioner(const OperatorPtr& op, Need need) {
  if (!binding_.nested) return;
  const BoundSolver& solver = *preconditioners_.emplace_back(binding_.nested->bind(op, Role::bounded));
  if (const auto cost = solver.fallback_cost(); cost && !binding_.bounded) fallback_.emplace(binding_, *cost);
  if (need == Need::linear && !solver.linear()) {
    binding_.config.fail("preconditioner",
                         text("{0} needs a preconditioner that is the same at every step, and this one varies; use gcr "
                              "or fgmres in place of {0}, or precondition with richardson without a tolerance",
                              binding_.type));
  }
  if (need == Need::hermitian && !solver.hermitian()) {
    binding_.config.fail("preconditioner",
                         text("{0} needs a Hermitian preconditioner, and this one is not; use gcr or fgmres in place "
                              "of {0}, or precondition with chebyshev, cg, richardson, or a symmetric sap of these",
                              binding_.type));
  }
}

std::vector<Field> Iterative::precondition(const std::vector<Field>& r, std::size_t n) const {
  constexpr double one_digit = 0.1;
  if (preconditioners_.empty()) return r;
  std::vector<Field> z = new_fields(r.size());
  preconditioners_[n]->solve(z, r, {.tolerances = {preconditioners_[n]->linear() ? 0 : one_digit}});
  return z;
}

void Iterative::reserve_basis(const Batch& batch) {
  const std::size_t count = batch.size() * traits_.temporary;
  const bool grows = count > largest_reserve_;
  if (preconditioners_.empty() && !grows) return;
  reserve_ = make_fields(space(), count);
  if (grows) occupy(reserve_, batch.front()->r);
  largest_reserve_ = std::max(largest_reserve_, count);
  for (const Field& field : reserve_) {
    for (int part = 0; part < 2; ++part) field.storage(part).data();
  }
  if (preconditioners_.empty()) reserve_.clear();  // Nothing else needs room beside it, so the pool can keep it.
}

std::vector<Field> Iterative::new_fields(std::size_t count) const {
  if (reserve_.size() < count) return make_fields(space(), count);
  const auto first = reserve_.end() - static_cast<std::ptrdiff_t>(count);
  std::vector<Field> taken(first, reserve_.end());
  reserve_.erase(first, reserve_.end());
  return taken;
}

bool Iterative::stays_linear() const {
  return binding_.bounded && !binding_.has_criterion() && (preconditioners_.empty() || preconditioners_[0]->linear());
}

bool Iterative::stays_hermitian() const {
  return binding_.op->positive() && (preconditioners_.empty() || preconditioners_[0]->hermitian());
}

std::vector<Field> Iterative::apply(Fields in) const {
  std::vector<Field> out = new_fields(in.size());
  binding_.inner->apply(out, in);
  count_applications(in.size());
  return out;
}

Scalars Iterative::apply_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const {
  count_applications(x.size());
  return apply_axpby_norm2(*binding_.inner, a, x, b, y);
}

void Iterative::count_applications(std::size_t count) const {
  binding_.statistics->operator_applications += static_cast<std::int64_t>(count);
}

}  // namespace trefoil::krylov
