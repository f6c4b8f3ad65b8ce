// A fixed polynomial K in a positive operator N, as the preconditioner of CG: 1 - N K is Chebyshev's of odd degree d on
// [a, b], where b is just above the spectrum. CG then takes d times fewer steps, and so fewer sums and vector updates.
//
// With N = (b + a) / 2 - z (b - a) / 2 and T_d(z) = cosh(d acosh z), zero lies at z = cosh(theta / d). The roots of K
// are the other solutions of T_d(z) = cosh(theta): z = cosh((theta + 2 pi i k) / d) for k = 1 .. d - 1.
#include <Eigen/Eigenvalues>
#include <numbers>

#include "gmres_polynomial.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/krylov/binding.hpp"

namespace trefoil::krylov {
namespace {

constexpr int lanczos_steps = 30;

/// From below, by Lanczos's recurrence on noise.
double largest_eigenvalue(const Operator& op) {
  std::vector<Field> v = make_fields(op.space(), 2);
  fill_gaussian(v[0], RandomStream(0, "polynomial"));
  Eigen::VectorXd diagonal = Eigen::VectorXd::Zero(lanczos_steps);
  Eigen::VectorXd beside = diagonal;
  double length = norm(v[0]);
  for (int k = 0; k < lanczos_steps && length > 0; ++k, std::swap(v[0], v[1])) {
    axpby(1 / length, v[0], 0.0, v[0]);
    apply_axpby_norm2(op, 1.0, v[0], k == 0 ? 0 : -length, v[1]);
    diagonal(k) = dot(v[0], v[1]).read_real().front();
    beside(k) = length = std::sqrt(axpby_norm2(-diagonal(k), v[0], 1.0, v[1]).read_real().front());
  }
  return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>()
      .computeFromTridiagonal(diagonal, beside.head(lanczos_steps - 1), Eigen::EigenvaluesOnly)
      .eigenvalues()
      .maxCoeff();
}

/// y -= w N y for each weight w.
void multiply_by_factors(const Operator& op, Fields y, std::span<const Complex> weights) {
  if (const auto* factored = ability<Factored>(op)) return take_normal_steps(*factored->factor(), y, weights);
  const auto product = make_fields(op.space(), y.size());
  for (const Complex weight : weights) {
    op.apply(product, y);
    axpby(-weight, product, 1.0, y);
  }
}

class Chebyshev final : public BoundSolver {
 public:
  explicit Chebyshev(const Binding& binding) : binding_(binding), degree_(binding.config.get<int>("degree")) {
    if (!binding.bounded || !binding.op->positive()) {
      throw InputError(
          binding.config.path(),
          "chebyshev checks no residual, and needs a positive operator; make it the `preconditioner` of cg");
    }
    if (degree_ % 2 == 0) {
      binding.config.fail("degree", "an even degree is not positive beyond the estimated spectrum; use an odd one");
    }
  }

  std::size_t workspace(std::size_t sources) const override {
    const Operator& op = *binding_.inner;
    return sources * (2 * op.space().bytes() + op.workspace()) + op.space().bytes();
  }

  bool linear() const override { return true; }
  bool hermitian() const override { return true; }

  void prepare() override {
    constexpr double margin = 1.01;  // The estimate is from below.
    constexpr double theta = 0.7;    // On [a, b], N K is within 1 / cosh(theta) of 1.
    const double b = margin * largest_eigenvalue(*binding_.inner);
    const double zero = std::cosh(theta / degree_);
    std::vector<Complex> roots;
    for (int k = 1; k < degree_; ++k) {
      roots.push_back(b * (zero - std::cosh(Complex(theta, 2 * std::numbers::pi * k) / (1.0 * degree_))) / (zero + 1));
    }
    order_by_distance(roots);
    for (Complex& root : roots) root = 1.0 / root;
    inverse_roots_ = roots;
    slope_ = degree_ * std::tanh(theta) / std::sinh(theta / degree_) * (zero + 1) / b;
    binding_.statistics->operator_applications += lanczos_steps;
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    require_operands(x, binding_.op->space(), b, binding_.op->space());
    if (request.guess) throw InputError(binding_.config.path(), "chebyshev takes no guess; use polynomial");
    const ProfileRange range(*x.space().backend, binding_.config.path());
    const SolverStatistics::Timer timer(*binding_.statistics, x.size());
    if (!inverse_roots_) prepare();
    const Operator& op = *binding_.inner;
    const bool converts = op.space() != x.space();
    const auto y = converts ? make_fields(op.space(), x.size()) : std::vector(x.begin(), x.end());
    axpby(slope_, b, 0.0, y);
    multiply_by_factors(op, y, inverse_roots_.value());
    if (converts) copy(x, y);
    binding_.statistics->iterations += std::ssize(x);
    binding_.statistics->operator_applications += (degree_ - 1) * std::ssize(x);
    return {x.size(), {.iterations = 1, .true_residual = 1, .failure = ""}};
  }

 private:
  Binding binding_;
  int degree_;
  std::optional<std::vector<Complex>> inverse_roots_;
  double slope_ = 1;  ///< K(0)
};

using ChebyshevNode = SolverNode<Chebyshev>;
TREFOIL_NODE("chebyshev", ChebyshevNode);

}  // namespace
}  // namespace trefoil::krylov
