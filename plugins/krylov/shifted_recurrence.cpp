#include "shifted_recurrence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

/// Each costs a field, and saves more the more shifts there are.
std::size_t deferred_steps(std::size_t shifts) { return std::clamp<std::size_t>(4 * shifts, 8, most_deferred_steps); }

struct Pole {
  Convergence* convergence;
  double excess;                                ///< Over the smallest shift.
  Field p, dx;                                  ///< As they were before the steps that are put off.
  std::vector<double> alphas = {}, betas = {};  ///< Of those steps.
  double beta = 0;                              ///< Of the next.
  double zeta = 1;
  double old_zeta = 1;
  bool running = true;
};

/// r and p are scaled by 1 / unit, so that r has the norm 1 after each update.
class Recurrence {
 public:
  Recurrence(const Binding& binding, const std::vector<ShiftedSystem>& systems, const Field& residual)
      : binding_(binding),
        space_(binding.inner->space()),
        base_(*systems.front().convergence),
        shift_(systems.front().shift),
        most_deferred_(deferred_steps(systems.size())),
        unit_(base_.residual()),
        r_(space_),
        p_(space_),
        w_(space_),
        device_rr_(space_.backend, {Complex(1)}) {
    if (const auto* factored = ability<Factored>(*binding.inner)) factor_ = factored->factor();
    axpby(1 / unit_, residual, 0.0, r_);
    copy(p_, r_);
    for (const ShiftedSystem& system : systems) {
      const Space fine = correction_space(space_);
      const Pole& pole = poles_.emplace_back(Pole{system.convergence, system.shift - shift_, Field(fine), Field(fine)});
      set_zero(std::vector{pole.p, pole.dx});
    }
  }

  int run() {
    constexpr int longest_unchecked = 1000;
    const int limit = binding_.max_iterations.value();
    const double fall = binding_.reliable_delta.value();
    while (!poles_.empty()) {
      const bool sound = step();
      const bool ends = !sound || base_.result().iterations >= limit || steps_ >= limit;
      const bool checks =
          !base_.finished() && (ends || unit_ * std::sqrt(rr_) <= base_.target() || rr_ < fall * fall * largest_rr_ ||
                                steps_ >= updated_ + longest_unchecked);
      for (Pole& pole : poles_) pole.running = !ends && goes_on(pole);
      if (checks || deferred_.size() == most_deferred_ || std::ranges::none_of(poles_, &Pole::running)) catch_up();
      if (checks) update(sound, limit);
      if (deferred_.empty()) std::erase_if(poles_, [&](const Pole& pole) { return retire(pole); });
    }
    return steps_;
  }

 private:
  /// The textbook step, with N = A + shift. With a factor, A = B^dagger B and w = B p. Returns false, and changes no x,
  /// if the recurrence has broken down.
  bool step() {
    const Field next_r(space_);
    const Scalars curvature = factor_ ? apply_axpby_norm2(*factor_, 1.0, p_, 0.0, w_) : apply_shifted();
    Coefficient alpha = device_rr_ / curvature;  // |r|^2 / p^dagger N p
    alpha.offset = factor_ ? shift_ * pp_ : 0;
    if (!factor_) copy(next_r, r_);
    const Scalars next_rr = factor_ ? apply_shifted_update(*factor_, {next_r, r_, -alpha, w_, shift_, p_, Adjoint::yes})
                                    : axpby_norm2(-alpha, w_, 1.0, next_r);  // r - alpha N p
    const EarlyReading reading(curvature, next_rr);
    axpby(1.0, next_r, next_rr / device_rr_, p_);
    ++binding_.statistics->operator_applications;
    ++steps_;

    const auto [curvatures, squares] = reading.real_parts();
    const double pnp = curvatures.front() + alpha.offset;
    const double rr = squares.front();
    if (!(pnp > 0) || !std::isfinite(rr)) return false;
    const double beta = rr / rr_;
    follow(rr_ / pnp, beta, std::sqrt(rr));
    deferred_.push_back(std::exchange(r_, next_r));
    device_rr_ = next_rr;
    rr_ = rr;
    pp_ = rr + beta * beta * pp_;
    largest_rr_ = std::max(largest_rr_, rr);
    if (Log& log = binding_.config.context().log(); log.wants_progress()) {
      log.progress(text("cg with shifts: iteration {}, residual {:.1e}", steps_, base_.relative_estimate()));
    }
    return true;
  }

  /// w = N p, returning p^dagger w.
  Scalars apply_shifted() const {
    binding_.inner->apply(w_, p_);
    axpby(shift_, p_, 1.0, w_);
    return dot(p_, w_);
  }

  /// Notes a step for each shift. One that has ended stands still until the next `catch_up`.
  void follow(double alpha, double beta, double residual) {
    for (Pole& pole : poles_) {
      pole.betas.push_back(pole.beta);
      pole.alphas.push_back(0);
      if (!pole.running) continue;
      const double fall = 1 / (1 + alpha * pole.excess + alpha * memory_ * (1 - pole.zeta / pole.old_zeta));
      pole.old_zeta = pole.zeta;
      pole.zeta *= fall;
      pole.alphas.back() = alpha * pole.zeta;
      pole.beta = beta * fall;
      pole.convergence->count(1, unit_ * pole.zeta * residual);
    }
    memory_ = beta / alpha;
  }

  bool goes_on(const Pole& pole) const {
    constexpr double margin = 0.9;  // for the rounding, so that a shift passes its check
    if (pole.convergence == &base_) return !base_.finished();
    const double residual = pole.zeta * std::sqrt(rr_);
    return pole.running && residual > epsilon(space_.precision) &&
           unit_ * residual > margin * pole.convergence->target();
  }

  void catch_up() {
    if (deferred_.empty()) return;
    std::vector<double> alphas;
    std::vector<double> betas;
    for (Pole& pole : poles_) {
      std::ranges::copy(std::exchange(pole.alphas, {}), std::back_inserter(alphas));
      std::ranges::copy(std::exchange(pole.betas, {}), std::back_inserter(betas));
    }
    take_deferred_steps(deferred_, betas, gather(poles_, &Pole::p), alphas, gather(poles_, &Pole::dx));
    deferred_.clear();
  }

  bool retire(const Pole& pole) const {
    if (!pole.running) axpby(unit_, pole.dx, 1.0, pole.convergence->x());
    return !pole.running;
  }

  /// Replaces r by the true residual of the smallest shift, which is the first pole.
  void update(bool sound, int limit) {
    for (const Pole& pole : poles_) {
      axpby(unit_, pole.dx, 1.0, pole.convergence->x());
      set_zero(pole.dx);
    }
    const Field residual = Convergence::check({&base_}).front();
    if (base_.result().iterations >= limit) base_.give_up(text("`max_iterations` is {}; raise it", limit));
    poles_.front().running = !base_.finished();
    if (base_.finished()) return;

    // If the recurrence has lost track of the residual, it starts afresh, and the other shifts cannot follow.
    constexpr double largest_jump = 10;
    const double rescale = unit_ / base_.residual();
    const bool keeps_direction = sound && largest_jump * rescale * std::sqrt(rr_) > 1;
    unit_ = base_.residual();
    if (keeps_direction) axpby(-rescale, r_, rescale, p_);
    axpby(1 / unit_, residual, 0.0, r_);
    pp_ = axpby_norm2(1.0, r_, keeps_direction ? 1.0 : 0.0, p_).read_real().front();
    for (Pole& pole : poles_) {
      pole.beta *= keeps_direction ? rescale : 0;
      pole.running = pole.running && (keeps_direction || pole.convergence == &base_);
    }
    device_rr_ = Scalars(space_.backend, {Complex(1)});
    rr_ = largest_rr_ = 1;
    updated_ = steps_;
  }

  const Binding& binding_;
  Space space_;
  OperatorPtr factor_;
  Convergence& base_;
  double shift_;
  std::size_t most_deferred_;
  std::vector<Pole> poles_;

  double unit_;
  Field r_, p_, w_;
  std::vector<Field> deferred_;  ///< The r of the steps that are put off.
  Scalars device_rr_;
  double rr_ = 1;
  double pp_ = 1;
  double largest_rr_ = 1;  ///< Since the last update.
  double memory_ = 0;      ///< beta_old / alpha_old
  int steps_ = 0;
  int updated_ = 0;
};

}  // namespace

int solve_shifted(const Binding& binding, std::vector<ShiftedSystem> systems, const Field& residual) {
  std::ranges::stable_sort(systems, {}, &ShiftedSystem::shift);
  return Recurrence(binding, systems, residual).run();
}

std::size_t shifted_workspace(const Binding& binding, std::size_t shifts) {
  const Space space = binding.inner->space();
  const std::size_t stepping = deferred_steps(shifts) * space.bytes() + binding.inner->workspace();
  const std::size_t checking = binding.op->space().bytes() + binding.op->workspace();
  return 3 * space.bytes() + 2 * shifts * correction_space(space).bytes() + std::max(stepping, checking);
}

}  // namespace trefoil::krylov
