// The time of a solve of (S^dagger S + shift) x = b for many shifts, with S the Schur complement on the odd sites.
#include <cmath>

#include "timing.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/normal_operator.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil::bench {
namespace {

class BenchShifts final : public Task {
 public:
  explicit BenchShifts(const Config& config) : context_(config.context()), tolerance_(config.get<double>("tolerance")) {
    const OperatorPtr schur = schur_complement(config.node<Operator>("operator"), {});
    if (!schur) config.fail("operator", "this operator has no even-odd blocks");
    normal_ = normal_operator(schur);
    const auto solver = std::dynamic_pointer_cast<MultiShift>(config.node<Solver>("solver"));
    if (!solver) config.fail("solver", "this solver cannot take many shifts at once; use cg");
    solver_ = solver->bind_shifts(normal_);

    const int count = config.get<int>("count");
    const auto first = config.get<double>("interval/0");
    const double ratio = config.get<double>("interval/1") / first;
    for (int n = 0; n < count; ++n) shifts_.push_back(first * std::pow(ratio, n / std::max(1.0, count - 1.0)));
  }

  std::size_t workspace() const override {
    return (shifts_.size() + 1) * normal_->space().bytes() + solver_->workspace(1, shifts_.size());
  }

  void run(Json& report) override {
    report_bandwidth(context_, report);
    const Field b = noise(normal_->space(), 1).front();
    const auto x = make_fields(normal_->space(), shifts_.size());
    solver_->solve(x, b, shifts_, {.tolerances = {0.01}});  // builds the low-precision data, and fills the pool
    std::vector<SolveResult> results;
    const double seconds =
        seconds_of(context_, [&] { results = solver_->solve(x, b, shifts_, {.tolerances = {tolerance_}}); });

    std::vector<int> iterations;
    double worst = 0;
    for (std::size_t n = 0; n < shifts_.size(); ++n) {
      if (!results[n].converged) throw NotConverged(results[n].failure);
      iterations.push_back(results[n].iterations);
      const Field residual = applied(*normal_, x[n]);
      axpby(shifts_[n], x[n], 1.0, residual);
      axpby(1.0, b, -1.0, residual);
      worst = std::max(worst, norm(residual) / norm(b));
    }
    report.update(
        {{"seconds_per_call", seconds}, {"shifts", shifts_}, {"iterations", iterations}, {"true_residual", worst}});
    context_.log().note(text("{} shifts on {}: {:.4g} s, iterations {}, largest true residual {:.2e}", shifts_.size(),
                             to_string(b.lattice().global()), seconds, Json(iterations).dump(), worst));
    if (!(worst <= 2 * tolerance_)) throw std::runtime_error("the timed solution is wrong");
  }

 private:
  Context& context_;
  double tolerance_;
  OperatorPtr normal_;
  std::unique_ptr<BoundMultiShift> solver_;
  std::vector<double> shifts_;
};

TREFOIL_NODE("bench_shifts", BenchShifts);

}  // namespace
}  // namespace trefoil::bench
