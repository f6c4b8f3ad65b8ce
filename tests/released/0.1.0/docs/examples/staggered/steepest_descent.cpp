// Steepest descent for a positive operator: x += alpha r, with alpha = (r, r) / (r, A r).
#include <cmath>

#include "trefoil/blas.hpp"
#include "trefoil/config.hpp"
#include "trefoil/plugin.hpp"
#include "trefoil/solver.hpp"

namespace {

using namespace trefoil;

class BoundDescent final : public BoundSolver {
 public:
  BoundDescent(OperatorPtr op, int limit) : op_(std::move(op)), limit_(limit) {}

  std::size_t workspace(std::size_t /*sources*/) const override { return 2 * op_->space().bytes() + op_->workspace(); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    if (!request.guess) set_zero(x);
    std::vector<SolveResult> results(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) results[i] = descend(x[i], b[i], request.tolerance(i));
    return results;
  }

 private:
  /// Each step recomputes the residual, so the last one is the true one.
  SolveResult descend(const Field& x, const Field& b, double tolerance) const {
    const Field r(op_->space());
    const Field ar(op_->space());
    double reference = norm(b);
    for (int iteration = 0;; ++iteration) {
      op_->apply(r, x);
      const Scalars rr = axpby_norm2(1.0, b, -1.0, r);
      const double size = std::sqrt(rr.read_real().front());
      if (reference == 0) reference = size;
      const double residual = size == 0 ? 0 : size / reference;
      if (residual <= tolerance) return {iteration, residual, true, ""};
      if (iteration == limit_) return {iteration, residual, false, "`max_iterations` is reached; raise it"};
      op_->apply(ar, r);
      axpby(rr / dot(r, ar), r, 1.0, x);  // The ratio stays on the device.
    }
  }

  OperatorPtr op_;
  int limit_;
};

class SteepestDescent final : public Solver {
 public:
  explicit SteepestDescent(const Config& config) : path_(config.path()), limit_(config.get<int>("max_iterations")) {}

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role /*role*/) const override {
    if (!op->positive()) throw InputError(path_, "steepest descent needs a positive operator, such as `normal`");
    return std::make_unique<BoundDescent>(std::move(op), limit_);
  }

 private:
  std::string path_;
  int limit_;
};

TREFOIL_NODE("steepest_descent", SteepestDescent);

}  // namespace
