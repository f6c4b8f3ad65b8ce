// What `trefoil verify` tries on a solver. One that stops short is sound, as a smoother does, but has to say so.
#include <cmath>
#include <limits>

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Two sources in one batch, each with a tolerance of its own.
class SolverChecks {
 public:
  SolverChecks(const Solver& solver, OperatorPtr op, BoundSolver& bound)
      : op_(std::move(op)), bound_(bound), has_own_criterion_(solver.stated_criterion().has_value()) {}

  /// Returns the larger residual of the solves without a guess.
  double run(Findings& findings) {
    const auto x = make_fields(op_->space(), 2);
    set_zero(x);
    const double residual = solve(x, false, findings);
    if (!std::isfinite(residual)) return infinity;

    const std::vector<Complex> nan(op_->space().local_sites() * op_->space().components, std::nan(""));
    for (const Field& field : x) upload(field, nan);
    note(findings, {"x is not read without a guess", std::isfinite(solve(x, false, findings)) ? 0.0 : 1.0, 0});

    for (const Field& field : x) copy(field, noise(op_->space(), 3));
    solve(x, true, findings);
    return residual;
  }

 private:
  double solve(Fields x, bool guess, Findings& findings) {
    constexpr double share = 1e-3;  // Two ways to compute a small residual differ by its rounding.
    const SolveRequest request{.tolerances = {1e-8, 1e-5}, .guess = guess};
    const std::vector<Field> b{noise(op_->space(), 1), noise(op_->space(), 2)};
    bound_.forget();
    const std::vector<SolveResult> results = bound_.solve(x, b, request);
    double largest = 0;
    for (int i = 0; i < 2; ++i) {
      const Field source = noise(op_->space(), i + 1);
      note(findings, {"the source is unchanged", deviation(b[i], source), 0});
      const double residual = deviation(applied(*op_, x[i]), source);
      if (!std::isfinite(residual) && !results.at(i).converged) return infinity;
      const double scale = std::max(residual, request.tolerance(i));
      note(findings,
           {"the true residual is reported", std::abs(results.at(i).true_residual - residual) / scale, share});
      if (results[i].converged && !has_own_criterion_) {
        note(findings, {"converged meets the tolerance", 1 - request.tolerance(i) / scale, share});
      }
      largest = std::max(largest, residual);
    }
    return largest;
  }

  OperatorPtr op_;
  BoundSolver& bound_;
  bool has_own_criterion_;
};

}  // namespace

Findings verify_solver(const Solver& solver, const std::vector<OperatorPtr>& operators, Graph& graph) {
  constexpr double least_progress = 0.9;
  constexpr double solved = 1e-5;
  Findings findings;
  double best = infinity;
  for (const OperatorPtr& op : operators) {
    std::unique_ptr<BoundSolver> bound;
    try {
      graph.extend([&] { bound = solver.bind(op); });
    } catch (const InputError&) {
      continue;
    }
    best = std::min(best, SolverChecks(solver, op, *bound).run(findings));
    if (best <= solved) break;
  }
  if (!findings.empty()) findings.push_back({"it reduces the residual", best, least_progress});
  return findings;
}

}  // namespace trefoil::cli
