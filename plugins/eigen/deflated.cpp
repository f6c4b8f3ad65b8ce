// Solves A x = b within the span of some eigenvectors V, and leaves the rest to another solver:
//
//   x += V (V^dagger N V)^-1 V^dagger c
//
// For a positive operator, N = A and c = b - A x, which minimises the error in the norm of A. For any other,
// N = A^dagger A and c = A^dagger (b - A x), which minimises the residual. If V holds exact singular vectors, the
// matrix is the diagonal of the squared singular values; taking it in full makes rough vectors harmless.
#include <algorithm>

#include "dense.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/eigensolver.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::eigen {
namespace {

/// Operators that are close to the same one share its eigenvectors.
OperatorPtr unperturbed(const OperatorPtr& op) {
  const auto* close = ability<CloseTo>(*op);
  return close != nullptr ? close->unperturbed() : op;
}

class BoundDeflated final : public BoundSolver {
 public:
  BoundDeflated(OperatorPtr op, const std::shared_ptr<const Eigensolver>& eigensolver,
                std::unique_ptr<BoundSolver> solver, std::optional<double> tolerance,
                std::shared_ptr<SolverStatistics> statistics)
      : op_(std::move(op)),
        normal_(op_->positive() ? op_ : normal_operator(op_)),
        eigenspace_(eigensolver, unperturbed(eigensolver->hermitian() ? normal_ : op_), Role::bounded),
        solver_(std::move(solver)),
        tolerance_(tolerance),
        statistics_(std::move(statistics)) {}

  std::size_t workspace(std::size_t sources) const override {
    const std::size_t projecting = 2 * op_->space().bytes() + normal_->workspace();
    // The solvers of neighbouring operators hold on to the vectors of earlier links until their next turn.
    const std::size_t earlier = ability<CloseTo>(*op_) != nullptr ? 2 * eigenspace_.bytes() : 0;
    return earlier +
           std::max(eigenspace_.workspace(), eigenspace_.bytes() + std::max(projecting, solver_->workspace(sources)));
  }

  bool linear() const override { return solver_->linear(); }
  void forget() override { solver_->forget(); }
  void prepare() override { solver_->prepare(); }
  bool review(const Outcome& outcome) override { return solver_->review(outcome); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    require_operands(x, op_->space(), b, op_->space());
    const SolverStatistics::Timer timer(*statistics_, x.size());
    const std::vector<Field> vectors = current_vectors();
    for (std::size_t i = 0; i < x.size(); ++i) deflate(vectors, x[i], b[i], request.guess);

    SolveRequest rest = request;
    rest.guess = true;
    if (tolerance_) rest.tolerances.assign(1, *tolerance_);
    std::vector<SolveResult> results = solver_->solve(x, b, rest);
    for (const SolveResult& result : results) statistics_->iterations += result.iterations;
    statistics_->record(results.front().iterations, results.front().true_residual);
    return results;
  }

 private:
  /// Projects N anew if the eigenspace has changed.
  std::vector<Field> current_vectors() {
    const std::shared_ptr<const Spectrum> spectrum = eigenspace_.current();
    std::vector<Field> vectors;
    for (const Eigenpair& pair : spectrum->pairs) vectors.push_back(pair.vector);
    if (projected_.lock() == spectrum) return vectors;

    const auto count = static_cast<int>(vectors.size());
    Matrix projection(count, count);
    const Field image(op_->space());
    for (int j = 0; j < count; ++j) {
      normal_->apply(image, vectors[j]);
      std::ranges::copy(dots(vectors, image).read(), &projection(0, j));
    }
    statistics_->operator_applications += op_->positive() ? count : 2 * count;
    constexpr double zero_mode = 1e-14;
    inverse_ = pseudo_inverse(projection, zero_mode);
    projected_ = spectrum;
    return vectors;
  }

  void deflate(Fields vectors, const Field& x, const Field& b, bool guess) const {
    const auto applied = [&](const Field& in, Adjoint adjoint) {
      Field out(op_->space());
      op_->apply(out, in, adjoint);
      ++statistics_->operator_applications;
      return out;
    };
    Field c = guess ? applied(x, Adjoint::no) : b;
    if (guess) axpby(1.0, b, -1.0, c);
    if (!op_->positive()) c = applied(c, Adjoint::yes);
    combine(product(inverse_, dots(vectors, c).read()), vectors, guess ? 1.0 : 0.0, x);
  }

  OperatorPtr op_;
  OperatorPtr normal_;  ///< N
  Eigenspace eigenspace_;
  std::unique_ptr<BoundSolver> solver_;
  std::optional<double> tolerance_;
  std::shared_ptr<SolverStatistics> statistics_;
  std::weak_ptr<const Spectrum> projected_;  ///< Weak, so that old vectors are freed before new ones are sought.
  Matrix inverse_{0, 0};                     ///< (V^dagger N V)^-1
};

class Deflated final : public Solver {
 public:
  explicit Deflated(const Config& config)
      : eigensolver_(config.node<Eigensolver>("eigensolver")),
        solver_(config.node<Solver>("solver")),
        tolerance_(config.find<double>("tolerance")) {}

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role role) const override {
    return std::make_unique<BoundDeflated>(op, eigensolver_, solver_->bind(op, role), tolerance_, statistics());
  }

  bool prefers_positive() const override { return solver_->prefers_positive(); }
  std::optional<std::string> stated_criterion() const override {
    return tolerance_ ? Solver::stated_criterion() : solver_->stated_criterion();
  }

 private:
  std::shared_ptr<const Eigensolver> eigensolver_;
  std::shared_ptr<const Solver> solver_;
  std::optional<double> tolerance_;
};

TREFOIL_NODE("deflated", Deflated);

}  // namespace
}  // namespace trefoil::eigen
