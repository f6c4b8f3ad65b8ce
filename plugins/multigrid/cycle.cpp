#include "cycle.hpp"

#include <algorithm>

#include "even_odd.hpp"

namespace trefoil::multigrid {
namespace {

class Cycle final : public BoundSolver {
 public:
  explicit Cycle(CycleParts parts) : parts_(std::move(parts)) {}

  std::size_t workspace(std::size_t sources) const override {
    const Space space = parts_.op->space();
    const std::size_t transfer = sources * parts_.prolongator->workspace() / (space.sites == Sites::all ? 1 : 2);
    const std::size_t correcting = sources * (2 * parts_.coarse.bytes() + (parts_.pre_smoother ? space.bytes() : 0)) +
                                   std::max(transfer, parts_.coarse_solver->workspace(sources));
    std::size_t most = correcting;
    for (const BoundSolver* smoother : {parts_.pre_smoother.get(), parts_.smoother.get()}) {
      if (smoother != nullptr) most = std::max(most, smoother->workspace(sources));
    }
    return most;
  }

  void prepare() override { for_each_solver(&BoundSolver::prepare); }
  void forget() override { for_each_solver(&BoundSolver::forget); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& /*request*/) override {
    constexpr double smoother_tolerance = 0.01;  // For a smoother that states no limit.
    if (parts_.pre_smoother) {
      parts_.pre_smoother->solve(x, b, {.tolerances = {smoother_tolerance}});
      const auto r = make_fields(b.space(), b.size());
      parts_.op->apply(r, x);
      axpby(1.0, b, -1.0, r);
      correct(x, r, true);
    } else {
      correct(x, b, false);
    }
    return parts_.smoother->solve(x, b, {.tolerances = {smoother_tolerance}, .guess = true});
  }

 private:
  void correct(Fields x, Fields r, bool add) const {
    constexpr double coarse_tolerance = 0.25;
    const auto coarse_r = make_fields(parts_.coarse, x.size());
    const auto coarse_x = make_fields(parts_.coarse, x.size());
    parts_.prolongator->restrict(coarse_r, r);
    parts_.coarse_solver->solve(coarse_x, coarse_r, {.tolerances = {coarse_tolerance}});
    parts_.prolongator->prolong(x, coarse_x, add);
  }

  void for_each_solver(void (BoundSolver::*action)()) const {
    for (BoundSolver* solver : {parts_.pre_smoother.get(), parts_.coarse_solver.get(), parts_.smoother.get()}) {
      if (solver != nullptr) (solver->*action)();
    }
  }

  CycleParts parts_;
};

class ThroughSchur final : public Stage {
 public:
  ThroughSchur(OperatorPtr whole, std::unique_ptr<BoundSolver> solver)
      : Stage(std::move(solver)), whole_(std::move(whole)) {}

  std::size_t workspace(std::size_t sources) const override {
    return sources * whole_->space().with(Sites::odd).bytes() + inner().workspace(sources);
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    const EvenOddBlocks& blocks = *ability<EvenOddBlocks>(*whole_);
    const auto b_even = restrict_to(Parity::even, b);
    const auto x_even = restrict_to(Parity::even, x);
    const auto reduced = make_fields(whole_->space().with(Sites::odd), b.size());
    blocks.diagonal_inverse(x_even, b_even, Adjoint::no);
    blocks.off_diagonal(reduced, x_even, Adjoint::no);
    axpby(1.0, restrict_to(Parity::odd, b), -1.0, reduced);
    std::vector<SolveResult> results = inner().solve(restrict_to(Parity::odd, x), reduced, request);
    complete_even_sites(*whole_, x, b_even);
    return results;
  }

 private:
  OperatorPtr whole_;
};

class Converting final : public Stage {
 public:
  Converting(Space space, std::unique_ptr<BoundSolver> solver) : Stage(std::move(solver)), space_(std::move(space)) {}

  std::size_t workspace(std::size_t sources) const override {
    return 2 * sources * space_.bytes() + inner().workspace(sources);
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    if (x.space() == space_) return inner().solve(x, b, request);
    const auto inner_x = make_fields(space_, x.size());
    const auto inner_b = make_fields(space_, x.size());
    copy(inner_b, b);
    std::vector<SolveResult> results = inner().solve(inner_x, inner_b, request);
    copy(x, inner_x);
    return results;
  }

 private:
  Space space_;
};

}  // namespace

std::unique_ptr<BoundSolver> cycle(CycleParts parts) { return std::make_unique<Cycle>(std::move(parts)); }

std::unique_ptr<BoundSolver> through_schur(const OperatorPtr& whole, std::unique_ptr<BoundSolver> solver) {
  if (ability<EvenOddBlocks>(*whole) == nullptr) return solver;
  return std::make_unique<ThroughSchur>(whole, std::move(solver));
}

std::unique_ptr<BoundSolver> converting(const Space& space, std::unique_ptr<BoundSolver> solver) {
  return std::make_unique<Converting>(space, std::move(solver));
}

}  // namespace trefoil::multigrid
