// A fixed polynomial in A: the one that GMRES finds for noise. Applying it takes no sums over ranks and no basis, and
// an operator may fuse each step into its own kernel.
#include "gmres_polynomial.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {
namespace {

class Polynomial final : public BoundSolver {
 public:
  explicit Polynomial(const Binding& binding) : binding_(binding), degree_(binding.config.get<int>("max_iterations")) {
    if (!binding.bounded) {
      throw InputError(binding.config.path(),
                       "a polynomial checks no residual, so it only serves as a preconditioner, smoother or coarse "
                       "solver; make it the `preconditioner` of gcr");
    }
  }

  std::size_t workspace(std::size_t sources) const override {
    const Operator& op = *binding_.inner;
    const std::size_t field = op.space().bytes();
    const std::size_t fields = op.space() == binding_.op->space() ? 1 : 3;
    return std::max(sources * (fields * field + op.workspace()), (degree_ + 1) * field + op.workspace());
  }

  bool linear() const override { return true; }

  void prepare() override {
    const Field noise(binding_.inner->space());
    fill_gaussian(noise, RandomStream(0, "polynomial"));
    polynomial_ = gmres_polynomial(*binding_.inner, noise, degree_, binding_.tolerance.value_or(0));
    binding_.statistics->operator_applications += polynomial_->applications;
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    require_operands(x, binding_.op->space(), b, binding_.op->space());
    const ProfileRange range(*x.space().backend, binding_.config.path());
    const SolverStatistics::Timer timer(*binding_.statistics, x.size());
    if (!polynomial_) prepare();
    const GmresPolynomial& polynomial = polynomial_.value();
    if (const Space space = binding_.inner->space(); space == x.space()) {
      apply(polynomial.weights, x, b, request.guess);
    } else {
      const auto inner_x = make_fields(space, x.size());
      const auto inner_b = make_fields(space, x.size());
      if (request.guess) copy(inner_x, x);
      copy(inner_b, b);
      apply(polynomial.weights, inner_x, inner_b, request.guess);
      copy(x, inner_x);
    }
    const auto steps = static_cast<int>(polynomial.weights.size());
    binding_.statistics->iterations += steps * std::ssize(x);
    return {x.size(), {.iterations = steps, .true_residual = polynomial.reduction, .failure = ""}};
  }

 private:
  void apply(std::span<const Complex> weights, Fields x, Fields b, bool guess) const {
    if (!guess) {
      axpby(weights.empty() ? 1.0 : weights.front(), b, 0.0, x);
      weights = weights.subspan(weights.empty() ? 0 : 1);
    }
    take_steps(*binding_.inner, x, b, weights);
    binding_.statistics->operator_applications += std::ssize(weights) * std::ssize(x);
  }

  Binding binding_;
  int degree_;
  std::optional<GmresPolynomial> polynomial_;
};

using PolynomialNode = SolverNode<Polynomial>;
TREFOIL_NODE("polynomial", PolynomialNode);

}  // namespace
}  // namespace trefoil::krylov
