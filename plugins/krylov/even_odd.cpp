// Solves M x = b through the Schur complement S on parity p, with q the other parity:
//
//   S x_p = [M_pp^-1] (b_p - M_pq M_qq^-1 b_q),   x_q = M_qq^-1 (b_q - M_qp x_p)
//
// The factor in brackets belongs to the symmetric form. The full residual is then checked, and solved for again if it
// falls short; so the inner solver may be less accurate, or in a lower precision, than the answer.
#include <algorithm>
#include <cmath>

#include "convergence.hpp"
#include "schur_form.hpp"
#include "trefoil/blas.hpp"
#include "trefoil/plugin.hpp"

namespace trefoil {
namespace {

class BoundEvenOdd final : public BoundSolver {
 public:
  BoundEvenOdd(OperatorPtr op, OperatorPtr inner, std::unique_ptr<BoundSolver> solver, SchurForm form,
               std::optional<double> tolerance)
      : op_(std::move(op)), inner_(std::move(inner)), solver_(std::move(solver)), form_(form), tolerance_(tolerance) {}

  std::size_t workspace(std::size_t sources) const override {
    return 3 * sources * half_space(form_.parity).bytes() + op_->space().bytes() +
           std::max(solver_->workspace(sources), 2 * op_->space().bytes() + op_->workspace());
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    constexpr int patience = 3;
    require_operands(x, op_->space(), b, op_->space());
    const Field residual(op_->space());
    std::vector<Convergence> sources;
    sources.reserve(x.size());
    std::vector<Reduced> pending;
    for (std::size_t i = 0; i < x.size(); ++i) {
      Convergence& source = sources.emplace_back(op_, x[i], b[i], tolerance_.value_or(request.tolerance(i)), patience);
      source.start(residual, request.guess);
      if (!source.finished()) pending.push_back(reduce(source, residual));
    }
    while (!pending.empty()) pending = solve_reduced(std::move(pending), residual);

    std::vector<SolveResult> results;
    results.reserve(sources.size());
    for (Convergence& source : sources) results.push_back(source.result());
    return results;
  }

 private:
  /// The Schur system for the correction of one source, whose residual was scaled to norm 1.
  struct Reduced {
    Convergence* source;
    Field right_side;  ///< On parity p.
    Field inverted;    ///< M_qq^-1 b_q
    double tolerance;
  };

  const EvenOddBlocks& blocks() const { return *ability<EvenOddBlocks>(*inner_); }
  Space half_space(Parity parity) const { return inner_->space().with(sites_of(parity)); }

  Reduced reduce(Convergence& source, const Field& residual) const {
    const Parity p = form_.parity;
    const Parity q = opposite(p);
    Reduced reduced{&source, Field(half_space(p)), Field(half_space(q)), 0};
    const Field b_q(half_space(q));
    axpby(1 / source.residual(), residual[q], 0.0, b_q);
    blocks().diagonal_inverse(reduced.inverted, b_q, Adjoint::no);
    const Field side = form_.symmetric ? Field(half_space(p)) : reduced.right_side;
    blocks().off_diagonal(side, reduced.inverted, Adjoint::no);
    axpby(1 / source.residual(), residual[p], -1.0, side);
    if (form_.symmetric) blocks().diagonal_inverse(reduced.right_side, side, Adjoint::no);

    // The full residual is that of the asymmetric system, and M_pp times that of the symmetric one.
    const double margin = form_.symmetric ? 0.7 : 0.95;
    constexpr double least_gain = 0.5;
    const double needed = std::min(least_gain, margin * source.target() / source.residual() / norm(side));
    const Precision precision = inner_->space().precision;
    const double attainable = precision < op_->space().precision ? 1000 * epsilon(precision) : 0;
    reduced.tolerance = std::max(needed, attainable);
    return reduced;
  }

  /// Returns the systems of the sources that still fall short.
  std::vector<Reduced> solve_reduced(std::vector<Reduced> systems, const Field& residual) const {
    std::vector<Field> right_sides;
    SolveRequest request{.tolerances = {}};
    for (const Reduced& system : systems) {
      right_sides.push_back(system.right_side);
      request.tolerances.push_back(system.tolerance);
    }
    const auto solutions = make_fields(half_space(form_.parity), systems.size());
    const std::vector<SolveResult> results = solver_->solve(solutions, right_sides, request);
    right_sides.clear();

    std::vector<Reduced> pending;
    for (std::size_t i = 0; i < systems.size(); ++i) {
      Convergence& source = *systems[i].source;
      expand(Reduced(std::move(systems[i])), solutions[i]);
      source.result().iterations += results[i].iterations;
      source.check(residual);
      if (!results[i].converged) source.give_up(results[i].failure);
      if (!source.finished()) pending.push_back(reduce(source, residual));
    }
    return pending;
  }

  /// Adds the correction to x on both parities.
  void expand(const Reduced& system, const Field& x_p) const {
    const Parity q = opposite(form_.parity);
    const Field hopped(half_space(q));
    const Field x_q(half_space(q));
    blocks().off_diagonal(hopped, x_p, Adjoint::no);
    blocks().diagonal_inverse(x_q, hopped, Adjoint::no);
    axpby(1.0, system.inverted, -1.0, x_q);
    axpby(system.source->residual(), x_p, 1.0, system.source->x()[form_.parity]);
    axpby(system.source->residual(), x_q, 1.0, system.source->x()[q]);
  }

  OperatorPtr op_;
  OperatorPtr inner_;  ///< In the precision of the Schur system.
  std::unique_ptr<BoundSolver> solver_;
  SchurForm form_;
  std::optional<double> tolerance_;
};

class EvenOdd final : public Solver {
 public:
  explicit EvenOdd(const Config& config)
      : path_(config.path()),
        solver_(config.node<Solver>("solver")),
        form_(schur_form(config)),
        tolerance_(config.find<double>("tolerance")),
        precision_(config.find<Precision>("precision")) {}

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role /*role*/) const override {
    const OperatorPtr inner = iteration_operator(op, precision_, path_);
    const OperatorPtr schur = schur_complement(inner, form_);
    if (!schur) {
      throw InputError(path_,
                       "even_odd needs an operator with even-odd blocks, and the one that it is used on has none; "
                       "use its inner solver directly");
    }
    return std::make_unique<BoundEvenOdd>(op, inner, solver_->bind(schur), form_, tolerance_);
  }

 private:
  std::string path_;
  std::shared_ptr<const Solver> solver_;
  SchurForm form_;
  std::optional<double> tolerance_;
  std::optional<Precision> precision_;
};

TREFOIL_NODE("even_odd", EvenOdd);

}  // namespace
}  // namespace trefoil
