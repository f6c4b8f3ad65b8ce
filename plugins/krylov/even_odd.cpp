// Solves M x = b through the Schur complement S on parity p, with q the other parity:
//
//   S x_p = [M_pp^-1] (b_p - M_pq M_qq^-1 b_q),   x_q = M_qq^-1 (b_q - M_qp x_p)
//
// The factor in brackets belongs to the symmetric form. The full residual is then checked, and solved for again if it
// falls short; so the inner solver may be less accurate, or in a lower precision, than the answer. A bounded
// solve makes one pass, and no check.
#include <algorithm>
#include <cmath>

#include "schur_form.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/krylov/batch.hpp"
#include "trefoil/krylov/convergence.hpp"

namespace trefoil::krylov {
namespace {

class EvenOdd final : public BoundSolver {
 public:
  explicit EvenOdd(const Binding& binding) : binding_(binding), form_(schur_form(binding.config)) {
    const OperatorPtr schur = schur_complement(binding.inner, form_);
    if (!schur) {
      throw InputError(
          binding.config.path(),
          "even_odd needs an operator with even-odd blocks, and the one that it is used on has none, or is a "
          "Schur complement already, as within multigrid; use its inner solver directly");
    }
    solver_ = binding.nested->bind(schur, binding.bounded ? Role::bounded : Role::verified);
  }

  std::size_t workspace(std::size_t sources) const override {
    const Operator& op = *binding_.op;
    return 3 * sources * half_space(form_.parity).bytes() +
           std::max(solver_->workspace(sources), 3 * op.space().bytes() + op.workspace());
  }

  bool linear() const override { return !binding_.has_criterion() && solver_->linear(); }
  void forget() override { solver_->forget(); }
  void prepare() override { solver_->prepare(); }
  bool review(const Outcome& outcome) override { return solver_->review(outcome); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    constexpr int patience = 3;
    require_operands(x, binding_.op->space(), b, binding_.op->space());
    const ProfileRange range(*b.space().backend, binding_.config.path());
    const SolverStatistics::Timer timer(*binding_.statistics, x.size());
    std::vector<Convergence> sources;
    sources.reserve(x.size());
    std::vector<Reduced> pending;
    for (std::size_t i = 0; i < x.size(); ++i) {
      Convergence& source = sources.emplace_back(binding_, x[i], b[i], request.tolerance(i), patience, i == 0);
      const Field residual = Convergence::start({&source}, request.guess).front();
      if (!source.finished()) pending.push_back(reduce(source, residual));
    }
    while (!pending.empty()) pending = solve_reduced(std::move(pending));
    return gather(sources, &Convergence::result);
  }

 private:
  /// The Schur system for the correction of one source, whose residual was scaled to norm 1.
  struct Reduced {
    Convergence* source;
    Field right_side;  ///< On parity p.
    Field inverted;    ///< M_qq^-1 b_q
    double size;       ///< Of the asymmetric right side, before the scaling.
    double tolerance;
  };

  const EvenOddBlocks& blocks() const { return *ability<EvenOddBlocks>(*binding_.inner); }
  Space half_space(Parity parity) const { return binding_.inner->space().with(sites_of(parity)); }

  Reduced reduce(Convergence& source, const Field& residual) const {
    const Parity p = form_.parity;
    const Parity q = opposite(p);
    Reduced reduced{&source, Field(half_space(p)), Field(half_space(q)), 0, 0};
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
    reduced.size = source.residual() * norm(side);
    if (reduced.size == 0 && norm(reduced.inverted) == 0) {
      source.give_up("the inverse of a diagonal block has given zero; the operator overflows");
    }
    const double needed = std::min(least_gain, margin * source.target() / reduced.size);
    const Precision precision = binding_.inner->space().precision;
    const bool repeats = !binding_.bounded && precision < binding_.op->space().precision;
    const double attainable = repeats ? 1000 * epsilon(precision) : 0;
    reduced.tolerance = std::max(needed, attainable);
    return reduced;
  }

  /// Returns the systems of the sources that still fall short.
  std::vector<Reduced> solve_reduced(std::vector<Reduced> systems) const {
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
      source.count(results[i].iterations, results[i].true_residual * systems[i].size);
      binding_.statistics->iterations += results[i].iterations;
      expand(Reduced(std::move(systems[i])), solutions[i]);
      if (binding_.bounded) {
        source.accept_estimate();
        continue;
      }
      const Field residual = Convergence::check({&source}).front();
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

  Binding binding_;
  SchurForm form_;
  std::unique_ptr<BoundSolver> solver_;
};

using EvenOddNode = SolverNode<EvenOdd>;
TREFOIL_NODE("even_odd", EvenOddNode);

}  // namespace
}  // namespace trefoil::krylov
