#include "time_slices.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil {
namespace {

constexpr double wanted_ratio = 1e-8;
constexpr double resolved_ratio = 1e-6;

std::vector<double> norms_by_time(const Field& field) {
  std::vector<double> sizes;
  for (const Complex square : dot_by_time(field, field)) sizes.push_back(std::sqrt(square.real()));
  return sizes;
}

/// b - A x, and its norms and those of x by time.
struct Slices {
  Slices(const Operator& op, const Field& x, const Field& b) : residual(applied(op, x)), open(has_open_boundaries(op)) {
    axpby(1.0, b, -1.0, residual);
    residuals = norms_by_time(residual);
    solutions = norms_by_time(x);
  }

  std::vector<int> unresolved(double ratio) const {
    constexpr double least = 0x1p-485;  // Below it, the sum of squares has lost digits.
    std::vector<int> times;
    if (std::ranges::max(solutions) == 0) return times;
    for (int t = 0; t < std::ssize(solutions); ++t) {
      if (open && on_boundary(residual.lattice(), t)) continue;
      if (solutions[t] < least || !(residuals[t] <= ratio * solutions[t])) times.push_back(t);
    }
    return times;
  }

  Field residual;
  bool open;
  std::vector<double> residuals, solutions;
};

void clear_slice(const Field& field, int time) {
  const Lattice& lattice = field.lattice();
  const int local_time = time - lattice.origin()[time_direction];
  if (local_time < 0 || local_time >= lattice.local()[time_direction]) return;
  const std::int64_t sites = lexicographic({0, 0, 0, 1}, lattice.local());
  upload(field, std::vector<Complex>(sites * field.space().components), local_time * sites);
}

}  // namespace

std::vector<int> unresolved_slices(const Operator& op, const Field& x, const Field& b, double true_residual) {
  constexpr double margin = 100;
  constexpr double roughest = 0.05;
  return Slices(op, x, b).unresolved(std::clamp(margin * true_residual, resolved_ratio, roughest));
}

/// Each pass solves for the residual of the slices that fall short. It leaves the others out, since the rounding of
/// their far larger x would drown it.
std::vector<int> resolve_slices(const Operator& op, BoundSolver& solver, const Field& x, const Field& b,
                                SolveResult& result) {
  constexpr int most_passes = 40;  // Enough to cross the range of double.
  constexpr double least_gain = 0.1;
  for (int pass = 0;; ++pass) {
    const Slices slices(op, x, b);
    if (pass > 0) result.true_residual = norm(slices.residual) / norm(b);
    std::vector<int> done;
    double least_solution = std::numeric_limits<double>::infinity();
    for (int t = 0; t < std::ssize(slices.solutions); ++t) {
      if ((slices.open && on_boundary(x.lattice(), t)) || slices.residuals[t] <= wanted_ratio * slices.solutions[t]) {
        done.push_back(t);
      } else {
        least_solution = std::min(least_solution, slices.solutions[t]);
      }
    }
    if (done.size() == slices.solutions.size() || pass == most_passes) return slices.unresolved(resolved_ratio);

    for (const int t : done) clear_slice(slices.residual, t);
    const double needed = 0.5 * wanted_ratio * least_solution / norm(slices.residual);
    const Field correction(x.space());
    const SolveResult step =
        solver.solve(correction, slices.residual, {.tolerances = {std::clamp(needed, default_tolerance, least_gain)}})
            .front();
    result.iterations += step.iterations;
    if (!step.converged) {
      result.converged = false;
      result.failure = "on the time slices where the solution is small, " + step.failure;
      return {};
    }
    axpby(1.0, correction, 1.0, x);
  }
}

}  // namespace trefoil
