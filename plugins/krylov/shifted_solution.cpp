#include "shifted_solution.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {

ShiftedSolution::ShiftedSolution(const ShiftedSystem& system, const Space& space, double unit)
    : convergence_(system.convergence),
      shift_(system.shift),
      rounding_(epsilon(space.precision)),
      p_(correction_space(space)),
      dx_(p_.space()),
      unit_(unit),
      zeta_(unit),
      residual_(unit),
      largest_residual_(unit) {
  set_zero(std::vector{p_, dx_});
}

void ShiftedSolution::follow(const CgStep& step) {
  betas_.push_back(beta_);
  alphas_.push_back(0);
  if (smoothing_) smoothing_->alphas.push_back(0);
  if (!running_) return;

  last_fall_ = 1 / (1 + step.alpha * (shift_ + step.memory * (1 - last_fall_)));
  zeta_ *= last_fall_;
  alphas_.back() = step.alpha * zeta_ / unit_;
  beta_ = step.beta * last_fall_;
  residual_ = zeta_ * step.residual;
  largest_residual_ = std::max(largest_residual_, residual_);
  convergence_->count(1, residual_);
  if (!smoothing_) return;
  smoothing_->alphas.back() = smoothing_->weight * step.alpha * zeta_ / smoothing_->first_residual;
  smoothing_->weight += std::pow(smoothing_->first_residual / residual_, 2);
}

void ShiftedSolution::hand_over(DeferredSteps& steps) {
  const auto add = [&](const Field& p, const Field& x, std::vector<double>& alphas) {
    steps.p.push_back(p);
    steps.x.push_back(x);
    std::ranges::copy(std::exchange(alphas, {}), std::back_inserter(steps.alphas));
    std::ranges::copy(betas_, std::back_inserter(steps.betas));
  };
  add(p_, dx_, alphas_);
  if (smoothing_) add(smoothing_->p, smoothing_->lag, smoothing_->alphas);
  betas_.clear();
}

void ShiftedSolution::smooth_if_near() {
  constexpr double near = 30;  // Earlier iterates would have no weight.
  if (smoothing_ || residual_ > near * convergence_->target()) return;
  smoothing_ = {Field(p_.space()), Field(p_.space()), residual_};
  copy(smoothing_->p, p_);
  set_zero(smoothing_->lag);
}

void ShiftedSolution::add_to_x() const {
  axpby(unit_, dx_, 1.0, convergence_->x());
  set_zero(dx_);
}

void ShiftedSolution::finish() const {
  if (smoothing_) axpby(-smoothing_->first_residual / unit_ / smoothing_->weight, smoothing_->lag, 1.0, dx_);
  axpby(unit_, dx_, 1.0, convergence_->x());
}

void ShiftedSolution::rescale(double factor) {
  beta_ *= factor;
  zeta_ /= factor;
  largest_residual_ = residual_;
  unit_ = zeta_;
}

bool ShiftedSolution::has_arrived() const {
  constexpr double margin = 0.9;  // for the rounding, so that it passes its check
  const double least = smoothing_ ? smoothing_->first_residual / std::sqrt(smoothing_->weight) : residual_;
  return least <= margin * convergence_->target() || residual_ <= rounding_ * largest_residual_;
}

}  // namespace trefoil::krylov
