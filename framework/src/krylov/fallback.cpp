#include "trefoil/detail/fallback.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {

void Fallback::judge(Pace& pace, int steps, double residual, double target) const {
  constexpr double slow = 8;    // Steps per digit.
  constexpr double margin = 4;  // CG gets this multiple of the work so far, and at most this part of what is left.
  if (steps < std::max(2, 2 * pace.steps) && std::isfinite(residual)) return;
  const double digits_per_step = std::log10(pace.residual / residual) / (steps - pace.steps);
  pace.steps = steps;
  if (std::isfinite(residual)) pace.residual = residual;
  if (digits_per_step >= 1 / slow || residual <= target) return;

  pace.was_slow = true;
  double worth = margin * steps;
  if (digits_per_step > 0) worth = std::min(worth, std::log10(residual / target) / digits_per_step / margin);
  const int budget = std::max(won_, static_cast<int>(std::min<double>(step_cost_ * worth, whole_budget)));
  if (budget > lost_ + lost_ / 2) pace.budget = budget;
}

std::vector<SolveResult> Fallback::solve(Fields x, Fields b, const std::vector<double>& tolerances, int budget) {
  std::vector<SolveResult> results =
      cg(budget)->resume(x, b, {tolerances, /*guess=*/true}, std::vector<int>(x.size()), false);
  if (!std::ranges::all_of(results, &SolveResult::converged)) {
    lost_ = budget;
    won_ = 0;
    return results;
  }
  won_ = budget;
  if (std::exchange(warned_, true)) return results;
  binding_.config.context().log().warn(
      text("{}: its preconditioner gains little, as multigrid does beyond the critical kappa, so this solve falls back "
           "to CG; for such an operator, name cg as the solver",
           binding_.config.path()));
  return results;
}

std::size_t Fallback::workspace(std::size_t sources) const { return cg(1)->workspace(sources); }

std::unique_ptr<Iterative> Fallback::cg(int budget) const {
  Binding plain = binding_;
  plain.type = "cg";
  plain.nested = nullptr;
  plain.max_iterations = budget;
  return binding_.config.context().service<FallbackMethod>()->bind(plain);
}

}  // namespace trefoil::krylov
