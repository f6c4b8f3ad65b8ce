#include "trefoil/detail/fallback.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {

void Fallback::judge(Pace& pace, int steps, double residual, double target) const {
  constexpr double slow = 8;    // Steps per digit.
  constexpr double margin = 4;  // CG gets this multiple of the work so far, and at most this part of what is left.
  if (steps < std::max(2, 2 * pace.steps) && std::isfinite(residual)) return;
  const double digits_per_step = std::log10(pace.residual / residual) / (steps - pace.steps);
  pace.steps = steps;
  if (std::isfinite(residual)) pace.residual = residual;
  if (residual <= target || digits_per_step >= 2 / slow) return;
  if (digits_per_step >= 1 / slow) {
    // Free links on a few sites have few distinct eigenvalues, so CG may need only as long as two steps take.
    if (lost_ == 0 && has_few_sites()) pace.budget = brief_budget();
    return;
  }

  pace.was_slow = true;
  double worth = margin * steps;
  if (digits_per_step > 0) worth = std::min(worth, std::log10(residual / target) / digits_per_step / margin);
  const int budget = std::max(won_, static_cast<int>(std::min<double>(step_cost_ * worth, whole_budget)));
  if (budget > lost_ + lost_ / 2) pace.budget = budget;
}

std::vector<SolveResult> Fallback::solve(Fields x, Fields b, const std::vector<double>& tolerances, int budget) {
  const bool brief = has_few_sites() && budget <= brief_budget();
  const std::vector<Field> earlier = make_fields(x.space(), brief ? x.size() : 0);
  if (brief) copy(earlier, x);
  std::vector<SolveResult> results =
      cg(budget)->resume(x, b, {tolerances, /*guess=*/true}, std::vector<int>(x.size()), false);
  if (!std::ranges::all_of(results, &SolveResult::converged)) {
    lost_ = budget;
    won_ = 0;
    if (!brief) return results;
    copy(x, earlier);  // So few steps would only spoil the method's progress.
    return std::vector<SolveResult>(x.size(), {.true_residual = 1, .failure = ""});
  }
  won_ = budget;
  if (std::exchange(warned_, true)) return results;
  binding_.config.context().log().warn(
      text("{}: its preconditioner gains little, as multigrid does beyond the critical kappa, so this solve falls back "
           "to CG; for such an operator, name cg as the solver",
           binding_.config.path()));
  return results;
}

std::size_t Fallback::workspace(std::size_t sources) const {
  return cg(1)->workspace(sources) + (has_few_sites() ? sources * binding_.op->space().bytes() : 0);
}

bool Fallback::has_few_sites() const {
  constexpr std::int64_t few = 1024;
  return volume(binding_.op->space().lattice->global()) < few;
}

std::unique_ptr<Iterative> Fallback::cg(int budget) const {
  Binding plain = binding_;
  plain.type = "cg";
  plain.nested = nullptr;
  plain.max_iterations = budget;
  return binding_.config.context().service<FallbackMethod>()->bind(plain);
}

}  // namespace trefoil::krylov
