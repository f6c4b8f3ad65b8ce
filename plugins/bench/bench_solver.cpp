// The time of a solve of S^dagger S x_o = S^dagger [M_oo^-1] (b_o - M_oe M_ee^-1 b_e), with S the Schur complement of
// M. The factor in brackets belongs to the symmetric form. If S is positive, S^dagger is left out on both sides.
#include "least_bytes.hpp"
#include "timing.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/key_roles.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/solver.hpp"

namespace trefoil::bench {
namespace {

class BenchSolver final : public Task {
 public:
  explicit BenchSolver(const Config& config)
      : context_(config.context()),
        full_(config.node<Operator>("operator")),
        symmetric_(config.get<bool>("symmetric")),
        schur_(schur_complement(full_, {Parity::odd, symmetric_})),
        sources_(config.get<int>("sources")),
        link_reals_(config.find<int>("link_reals")),
        precision_(value_with_role<Precision>(config.of("solver"), "precision").value_or(Precision::double_)) {
    if (const auto preconditioner = key_with(config.of("solver"), "node", "solver")) {
      const Config polynomial = config.of("solver").of(*preconditioner);
      degree_ = value_with_role<int>(polynomial, "degree").value_or(1);
      inner_precision_ = value_with_role<Precision>(polynomial, "precision").value_or(precision_);
    }
    if (!schur_) config.fail("operator", "this operator has no even-odd blocks");
    const OperatorPtr normal = config.node<Operator>("normal");
    if (normal->space() != schur_->space())
      config.fail("normal", "expected an operator on the odd sites of `operator`");
    solver_ = config.node<Solver>("solver")->bind(normal);
  }

  std::size_t workspace() const override {
    return (2 * sources_ + 2) * full_->space().bytes() + solver_->workspace(sources_);
  }

  void run(Json& report) override {
    const double bandwidth = report_bandwidth(context_, report);
    const auto b = noise(full_->space(), sources_);
    const auto right_sides = make_fields(schur_->space(), sources_);
    const auto x = make_fields(schur_->space(), sources_);
    for (int i = 0; i < sources_; ++i) reduce(right_sides[i], b[i]);

    solver_->solve(x, right_sides, {.tolerances = {0.5}});  // builds the low-precision data, and fills the pool
    std::vector<SolveResult> results;
    const double seconds = seconds_of(context_, [&] { results = solver_->solve(x, right_sides); }) / sources_;

    double iterations = 0;
    double normal_residual = 0;
    double full_residual = 0;
    for (int i = 0; i < sources_; ++i) {
      if (!results[i].converged) throw NotConverged(results[i].failure);
      iterations += static_cast<double>(results[i].iterations) / sources_;
      normal_residual = std::max(normal_residual, results[i].true_residual);
      full_residual = std::max(full_residual, residual_of_full_system(x[i], b[i]));
    }
    report["seconds_per_call"] = seconds;
    report["seconds_per_iteration"] = seconds / iterations;
    report["iteration_bound_seconds"] = iteration_bytes() / bandwidth;
    report["bound_seconds"] = iterations * iteration_bytes() / bandwidth;
    report["iterations"] = iterations;
    report["normal_residual"] = normal_residual;
    report["true_residual"] = full_residual;
    context_.log().note(text("solve on {}: {:.4g} s and {} iterations a source, {:.4g} ms an iteration",
                             to_string(full_->space().lattice->global()), seconds, iterations,
                             1e3 * seconds / iterations));
    context_.log().note(
        text("residual {:.2e} on the normal equations, {:.2e} on the full system", normal_residual, full_residual));
    // The two differ at most by the condition number of S, and no solvable problem has one this large.
    constexpr double largest_ratio = 1e5;
    if (!(full_residual <= largest_ratio * normal_residual)) throw std::runtime_error("the timed solution is wrong");
  }

 private:
  const EvenOddBlocks& blocks() const { return *ability<EvenOddBlocks>(*full_); }

  /// Of CG. Beside the Schur complements, r is read twice, and p and the solution are read and written.
  double iteration_bytes() const {
    const Space space = schur_->space().with(precision_);
    const Space inner = space.with(inner_precision_);
    const int factors = schur_->positive() ? 1 : 2;
    const double polynomial =
        (degree_ - 1) * (factors * schur_bytes(inner, sources_, link_reals_) + field_bytes(inner));
    return polynomial + factors * schur_bytes(space, sources_, link_reals_) + 4 * field_bytes(space) +
           2 * field_bytes(space.with(std::max(precision_, Precision::single)));
  }

  void reduce(const Field& right_side, const Field& b) const {
    const Field work(full_->space());
    blocks().diagonal_inverse(work[Parity::even], b[Parity::even], Adjoint::no);
    blocks().off_diagonal(work[Parity::odd], work[Parity::even], Adjoint::no);
    axpby(1.0, b[Parity::odd], -1.0, work[Parity::odd]);
    const Field reduced = symmetric_ ? Field(schur_->space()) : work[Parity::odd];
    if (symmetric_) blocks().diagonal_inverse(reduced, work[Parity::odd], Adjoint::no);
    schur_->positive() ? copy(right_side, reduced) : schur_->apply(right_side, reduced, Adjoint::yes);
  }

  double residual_of_full_system(const Field& x_odd, const Field& b) const {
    const Field x(full_->space());
    const Field work(full_->space());
    copy(x[Parity::odd], x_odd);
    blocks().off_diagonal(work[Parity::even], x_odd, Adjoint::no);
    axpby(1.0, b[Parity::even], -1.0, work[Parity::even]);
    blocks().diagonal_inverse(x[Parity::even], work[Parity::even], Adjoint::no);
    full_->apply(work, x);
    axpby(1.0, b, -1.0, work);
    return norm(work) / norm(b);
  }

  Context& context_;
  OperatorPtr full_;
  bool symmetric_;
  OperatorPtr schur_;
  int sources_;
  std::optional<int> link_reals_;
  Precision precision_;  ///< Of the iteration.
  int degree_ = 1;       ///< Of a polynomial that preconditions it.
  Precision inner_precision_ = precision_;
  std::unique_ptr<BoundSolver> solver_;
};

TREFOIL_NODE("bench_solver", BenchSolver);

}  // namespace
}  // namespace trefoil::bench
