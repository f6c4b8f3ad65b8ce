#include "shifted_solver.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/error.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/wrapped_operator.hpp"

namespace trefoil::forces {
namespace {

class Together final : public ShiftedSolver {
 public:
  Together(std::unique_ptr<BoundMultiShift> solver, std::vector<double> shifts)
      : solver_(std::move(solver)), shifts_(std::move(shifts)) {}

  std::vector<SolveResult> solve(Fields x, const Field& b, double tolerance) override {
    return solver_->solve(x, b, shifts_, {.tolerances = {tolerance}});
  }

  std::size_t workspace() const override { return solver_->workspace(1, shifts_.size()); }

 private:
  std::unique_ptr<BoundMultiShift> solver_;
  std::vector<double> shifts_;
};

class OneByOne final : public ShiftedSolver {
 public:
  explicit OneByOne(std::vector<std::unique_ptr<BoundSolver>> solvers) : solvers_(std::move(solvers)) {}

  /// Each result counts the iterations of the shifts before it too, so that the largest count is the whole work.
  std::vector<SolveResult> solve(Fields x, const Field& b, double tolerance) override {
    std::vector<SolveResult> results;
    int iterations = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      results.push_back(solvers_[k]->solve(x[k], b, {.tolerances = {tolerance}}).front());
      results.back().iterations = iterations += results.back().iterations;
    }
    return results;
  }

  std::size_t workspace() const override {
    std::size_t most = 0;
    for (const auto& solver : solvers_) most = std::max(most, solver->workspace(1));
    return most;
  }

  void forget() override {
    for (const auto& solver : solvers_) solver->forget();
  }

 private:
  std::vector<std::unique_ptr<BoundSolver>> solvers_;
};

/// Q^2 + shift. All shifts have the eigenvectors of Q^2, which deflation may share among them.
class ShiftedSquare final : public WrappedOperator, public CloseTo {
 public:
  ShiftedSquare(OperatorPtr square, double shift)
      : WrappedOperator(std::move(square), Adjoint::no, shift), distance_(shift) {}

  OperatorPtr unperturbed() const override { return inner(); }
  double distance() const override { return distance_; }

 private:
  double distance_;
};

/// F = S + i mu Gamma, so that F^dagger F = Q^2 + mu^2. While mu is small, a preconditioner of S suits it.
class ShiftedFactor final : public Operator, public PrecisionCopies, public CloseTo {
 public:
  ShiftedFactor(OperatorPtr schur, double mu, SpinMatrix gamma, std::shared_ptr<const DynamicsKernels> kernels)
      : schur_(std::move(schur)), mu_(mu), gamma_(std::move(gamma)), kernels_(std::move(kernels)) {}

  Space space() const override { return schur_->space(); }
  std::size_t workspace() const override { return std::max(schur_->workspace(), 2 * in_double().bytes()); }
  OperatorPtr unperturbed() const override { return schur_; }
  double distance() const override { return mu_; }

  OperatorPtr copy_in(Precision precision) const override {
    const OperatorPtr copy = in_precision(schur_, precision);
    return copy ? std::make_shared<ShiftedFactor>(copy, mu_, gamma_, kernels_) : nullptr;
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    schur_->apply(out, in, adjoint);
    const auto wide = make_fields(in_double(), 2);
    for (std::size_t i = 0; i < in.size(); ++i) {
      copy(wide[0], in[i]);
      kernels_->multiply_spin(wide[1], gamma_, wide[0]);
      axpby(Complex(0, adjoint == Adjoint::no ? mu_ : -mu_), wide[1], 1.0, out[i]);
    }
  }

 private:
  Space in_double() const { return space().with(Precision::double_); }

  OperatorPtr schur_;
  double mu_;
  SpinMatrix gamma_;
  std::shared_ptr<const DynamicsKernels> kernels_;
};

/// Solves F^dagger y = r and F x = y, and repeats that on the true residual r of F^dagger F x = b until it is small.
class ByFactors final : public BoundSolver {
 public:
  /// `size` is about the norm of F.
  ByFactors(const Solver& solver, OperatorPtr factor, double size)
      : factor_(std::move(factor)),
        first_(solver.bind(adjoint_operator(factor_))),
        second_(solver.bind(factor_)),
        size_(size) {
    if (const auto criterion = solver.stated_criterion()) {
      throw InputError(*criterion,
                       "a rational term solves with two factors, and would get no bound on the residual of their "
                       "product; remove this key, and state the term's `force_tolerance` and `action_tolerance`");
    }
  }

  std::size_t workspace(std::size_t /*sources*/) const override {
    return 4 * factor_->space().bytes() + std::max(first_->workspace(1), second_->workspace(1));
  }

  void forget() override {
    first_->forget();
    second_->forget();
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    std::vector<SolveResult> results(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) results[i] = solve_source(x[i], b[i], request.tolerance(i));
    return results;
  }

 private:
  SolveResult solve_source(const Field& x, const Field& b, double tolerance) const {
    constexpr int most_rounds = 4;
    const double reference = norm(b);
    const Field r(b.space());
    copy(r, b);
    set_zero(x);
    SolveResult result{.true_residual = reference == 0 ? 0.0 : 1.0, .converged = reference == 0, .failure = ""};
    for (int round = 0; !result.converged && result.failure.empty(); ++round) {
      add_correction(x, r, tolerance / result.true_residual, result);
      copy(r, b);
      apply_axpby(*factor_, -1.0, applied(*factor_, x), 1.0, r, Adjoint::yes);
      result.true_residual = norm(r) / reference;
      result.converged = result.true_residual <= tolerance;
      if (!result.converged && result.failure.empty() && round + 1 == most_rounds) {
        result.failure = "the residual of the two factors together has stopped falling; raise the tolerance";
      }
    }
    return result;
  }

  /// F^dagger magnifies the residual of the second solve, so that needs more digits.
  void add_correction(const Field& x, const Field& r, double reduction, SolveResult& result) const {
    constexpr double finest = 1e-12;
    const auto solved = [&](BoundSolver& solver, const Field& b, double tolerance) {
      Field solution(b.space());
      const SolveResult part = solver.solve(solution, b, {.tolerances = {std::max(tolerance, finest)}}).front();
      result.iterations += part.iterations;
      if (!part.converged) result.failure = part.failure;
      return solution;
    };
    const Field y = solved(*first_, r, reduction / 2);
    if (result.failure.empty()) axpby(1.0, solved(*second_, y, reduction / 2 * norm(r) / (size_ * norm(y))), 1.0, x);
  }

  OperatorPtr factor_;
  std::unique_ptr<BoundSolver> first_, second_;
  double size_;
};

}  // namespace

std::unique_ptr<ShiftedSolver> bind_shifts(const Solver& solver, const OperatorPtr& positive,
                                           std::vector<double> shifts) {
  if (const MultiShift* together = multi_shift_of(solver))
    return std::make_unique<Together>(together->bind_shifts(positive), std::move(shifts));
  std::vector<std::unique_ptr<BoundSolver>> solvers;
  solvers.reserve(shifts.size());
  for (const double shift : shifts) solvers.push_back(solver.bind(std::make_shared<ShiftedSquare>(positive, shift)));
  return std::make_unique<OneByOne>(std::move(solvers));
}

std::unique_ptr<ShiftedSolver> bind_shifts(const Solver& solver, const RationalApproximation& approximation,
                                           std::vector<double> shifts,
                                           const std::shared_ptr<const DynamicsKernels>& kernels) {
  if (multi_shift_of(solver) != nullptr || solver.prefers_positive())
    return bind_shifts(solver, approximation.squared(), std::move(shifts));
  std::vector<std::unique_ptr<BoundSolver>> solvers;
  for (const double shift : shifts) {
    const auto factor = std::make_shared<ShiftedFactor>(schur_complement(approximation.op(), {}), std::sqrt(shift),
                                                        approximation.gamma(), kernels);
    solvers.push_back(std::make_unique<ByFactors>(solver, factor, std::sqrt(approximation.interval()[1] + shift)));
  }
  return std::make_unique<OneByOne>(std::move(solvers));
}

}  // namespace trefoil::forces
