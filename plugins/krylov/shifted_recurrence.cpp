// CG runs on A itself, and each shift follows it, since the residual of A + shift is zeta times that of A.
//
// The recurrence keeps no direction p. With A = B^dagger B it carries w = B p, so a step is two fused applications. The
// directions and solutions of the shifts are made from the stored residuals, many steps at a time.
#include "shifted_recurrence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shifted_solution.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

/// Each costs a field, and saves more the more shifts there are.
std::size_t deferred_steps(std::size_t shifts) { return std::clamp<std::size_t>(4 * shifts, 8, most_deferred_steps); }

/// Only the last shifts to converge decide the number of steps.
constexpr std::size_t most_smoothed = 3;

class Recurrence {
 public:
  Recurrence(const Binding& binding, const std::vector<ShiftedSystem>& systems, const Field& residual)
      : binding_(binding),
        space_(binding.inner->space()),
        base_(*systems.front().convergence),
        most_deferred_(deferred_steps(systems.size())),
        r_(space_),
        w_(space_) {
    if (const auto* factored = ability<Factored>(*binding.inner)) factor_ = factored->factor();
    axpby(1 / base_.residual(), residual, 0.0, r_);
    for (const ShiftedSystem& system : systems) solutions_.emplace_back(system, space_, base_.residual());
  }

  int run() {
    constexpr int longest_unchecked = 1000;
    const int limit = binding_.max_iterations.value();
    extend_direction(r_, 0.0);
    roughen_near_the_end();
    for (int updated = 0; !solutions_.empty();) {
      if (deferred_.empty() && solutions_.size() <= most_smoothed) {
        for (ShiftedSolution& solution : solutions_) solution.smooth_if_near();
      }
      const bool ends = !step() || base_.result().iterations >= limit || steps_ >= limit;
      for (ShiftedSolution& solution : solutions_) {
        if (ends || solution.has_arrived()) solution.stop();
      }
      const ShiftedSolution& first = solutions_.front();
      const bool checks = first.running() && &first.convergence() == &base_ &&
                          (first.has_fallen_by(reliable_fall(binding_, base_, steps_ - updated)) ||
                           steps_ >= updated + longest_unchecked);
      if (checks || deferred_.size() == most_deferred_ || std::ranges::none_of(solutions_, &ShiftedSolution::running)) {
        catch_up();
      }
      if (checks) {
        replace_residual();
        updated = steps_;
      }
      if (deferred_.empty()) retire();
      if (deferred_.empty() && !solutions_.empty()) roughen_near_the_end();
    }
    return steps_;
  }

 private:
  /// For p = r + beta p: updates w, which is B p or without a factor A p, and the curvature p^dagger A p.
  void extend_direction(const Field& r, const Coefficient& beta) {
    if (factor_) {
      curvature_ = apply_axpby_norm2(*factor_, 1.0, r, beta, w_);
    } else {
      apply_axpby(*binding_.inner, 1.0, r, beta, w_);
      curvature_ = dot(r_, w_);
    }
  }

  /// Returns false, and changes no x, if the recurrence has broken down.
  bool step() {
    constexpr double least_curvature = 1e-30;  // A may be singular where A + shift is not.
    const Field last_r = std::exchange(r_, Field(space_));
    Coefficient alpha = device_rr_ / *curvature_;
    alpha.offset = least_curvature;
    if (!factor_) copy(r_, last_r);
    const Scalars next_rr = factor_ ? apply_separate_update(*factor_, {r_, last_r, -alpha, w_, Adjoint::yes})
                                    : axpby_norm2(-alpha, w_, 1.0, r_);  // r - alpha A p
    const Reading reading({*curvature_, next_rr});
    extend_direction(r_, next_rr / device_rr_);
    device_rr_ = next_rr;
    ++binding_.statistics->operator_applications;
    ++steps_;

    const double pap = reading.real_parts(0).front() + least_curvature;
    const double rr = reading.real_parts(1).front();
    if (!(pap > 0) || !std::isfinite(rr)) return false;
    const CgStep taken{.alpha = rr_ / pap, .beta = rr / rr_, .memory = memory_, .residual = std::sqrt(rr)};
    for (ShiftedSolution& solution : solutions_) solution.follow(taken);
    memory_ = taken.beta / taken.alpha;
    rr_ = rr;
    deferred_.push_back(last_r);
    if (Log& log = binding_.config.context().log(); log.wants_progress()) {
      log.progress(text("cg: iteration {}, residual {:.1e}", steps_, base_.relative_estimate()));
    }
    return true;
  }

  /// The rounding of a step harms the solutions in proportion to the residual. So the last digits can be had in half.
  void roughen_near_the_end() {
    constexpr double last_digits = 1e5;
    if (!rough_factor_ || base_.stalls() || solutions_.front().residual() > last_digits * base_.target()) return;
    factor_ = std::exchange(rough_factor_, nullptr);
    space_ = factor_->space();
    for (Field* field : {&r_, &w_}) {
      const Field fine = std::exchange(*field, Field(space_));
      copy(*field, fine);
    }
  }

  void catch_up() {
    if (deferred_.empty()) return;
    DeferredSteps steps;
    for (ShiftedSolution& solution : solutions_) solution.hand_over(steps);
    take_deferred_steps(deferred_, steps.betas, steps.p, steps.alphas, steps.x);
    deferred_.clear();
  }

  void retire() {
    for (ShiftedSolution& solution : solutions_) {
      if (!solution.running()) solution.finish();
    }
    std::erase_if(solutions_, [](const ShiftedSolution& solution) { return !solution.running(); });
  }

  /// The reliable update: r becomes the true residual of the smallest shift, scaled to norm 1.
  void replace_residual() {
    ShiftedSolution& first = solutions_.front();
    const double believed = first.residual();
    for (ShiftedSolution& solution : solutions_) solution.add_to_x();
    const Field residual = Convergence::check({&base_}).front();

    // If the recurrence has lost track of the residual, no shift can follow it any further.
    constexpr double largest_jump = 10;
    if (base_.finished() || !(base_.residual() < largest_jump * believed)) {
      for (ShiftedSolution& solution : solutions_) solution.stop();
      if (base_.finished()) first.drop_smoothing();
      return;
    }
    const double rescale = believed / base_.residual() / std::sqrt(rr_);
    const Field change = std::exchange(r_, Field(space_));
    axpby(1 / base_.residual(), residual, 0.0, r_);
    axpby(1.0, r_, -rescale, change);
    extend_direction(change, rescale);
    ++binding_.statistics->operator_applications;
    for (ShiftedSolution& solution : solutions_) solution.rescale(rescale);
    device_rr_ = Scalars(space_.backend, {Complex(1)});
    rr_ = 1;
  }

  const Binding& binding_;
  Space space_;
  OperatorPtr factor_;
  OperatorPtr rough_factor_ = rough_factor(binding_);
  Convergence& base_;  ///< Of the smallest shift.
  std::size_t most_deferred_;
  std::vector<ShiftedSolution> solutions_;

  Field r_, w_;
  std::vector<Field> deferred_;  ///< The r of the steps that are put off.
  std::optional<Scalars> curvature_;
  Scalars device_rr_{space_.backend, {Complex(1)}};
  double rr_ = 1;
  double memory_ = 0;
  int steps_ = 0;
};

}  // namespace

OperatorPtr rough_factor(const Binding& binding) {
  const Space space = binding.inner->space();
  const auto* factored = ability<Factored>(*binding.inner);
  const bool wanted = binding.config.find<bool>("finish_in_half").value_or(!space.backend->uses_host_memory());
  if (!wanted || factored == nullptr || space.precision != Precision::single) return nullptr;
  return in_precision(factored->factor(), Precision::half);
}

int solve_shifted(const Binding& binding, std::vector<ShiftedSystem> systems, const Field& residual) {
  std::ranges::stable_sort(systems, {}, &ShiftedSystem::shift);
  return Recurrence(binding, systems, residual).run();
}

std::size_t shifted_workspace(const Binding& binding, std::size_t shifts) {
  const Space space = binding.inner->space();
  const std::size_t stepping = deferred_steps(shifts) * space.bytes() + binding.inner->workspace();
  const std::size_t checking = binding.op->space().bytes() + space.bytes() + binding.op->workspace();
  const std::size_t pairs = std::max(shifts, 2 * std::min(shifts, most_smoothed));
  return 2 * space.bytes() + 2 * pairs * correction_space(space).bytes() + std::max(stepping, checking);
}

}  // namespace trefoil::krylov
