// A coarse operator has the abilities of a fine one, so it can be solved, smoothed and coarsened by the same code.
#include "coarsening.hpp"
#include "trefoil/field/stencil_plan.hpp"

namespace trefoil::multigrid {
namespace {

using Part = CoarseMatrix::Part;

/// The whole operator, or on one parity its Schur complement.
class CoarseForm : public Operator, public PrecisionCopies, public FusedSteps {
 public:
  CoarseForm(std::shared_ptr<Galerkin> galerkin, Precision precision, Sites sites)
      : galerkin_(std::move(galerkin)), space_(galerkin_->coarse().with(precision).with(sites)) {}

  Space space() const override { return space_; }
  std::size_t workspace() const override { return 3 * space_.with(Precision::single).bytes(); }
  const CoarseMatrix& matrix() const { return galerkin_->matrix(); }
  const std::shared_ptr<Galerkin>& galerkin() const { return galerkin_; }

  OperatorPtr copy_in(Precision precision) const override {
    if (space_.sites == Sites::all) return coarse_operator(galerkin_, precision);
    return std::make_shared<CoarseForm>(galerkin_, precision, space_.sites);
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space_, in, space_);
    matrix().apply(part(), out, in, adjoint);
  }

  void fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const override {
    matrix().take_steps(part(), x, b, weights, adjoint);
  }

 protected:
  Part part() const { return space_.sites == Sites::all ? Part::whole : Part::schur; }
  std::shared_ptr<Galerkin> galerkin_;
  Space space_;
};

class CoarseOperator : public CoarseForm, public Stencil {
 public:
  using CoarseForm::CoarseForm;

  void hop(Fields out, Fields in, int direction, int step) const override {
    require_operands(out, space_, in, space_);
    matrix().hop(out, in, face_of(direction, step));
  }

  Chirality chirality() const override { return {galerkin_->aggregation().vectors}; }
  Origin origin() const override { return galerkin_->origin(); }
  double twist() const override { return galerkin_->twist(); }
};

class EvenOddCoarseOperator final : public CoarseOperator, public EvenOddBlocks, public FusedSchur {
 public:
  using CoarseOperator::CoarseOperator;

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override { block(Part::diagonal, out, in, adjoint); }
  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    block(Part::diagonal_inverse, out, in, adjoint);
  }
  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    block(Part::off_diagonal, out, in, adjoint);
  }

  OperatorPtr fused_schur(SchurForm form) const override {
    if (form.symmetric) return nullptr;
    return std::make_shared<CoarseForm>(galerkin_, space_.precision, sites_of(form.parity));
  }

 private:
  void block(Part part, Fields out, Fields in, Adjoint adjoint) const {
    require_block_operands(out, in, space_, part != Part::off_diagonal);
    matrix().apply(part, out, in, adjoint);
  }
};

class DirectSolver final : public BoundSolver {
 public:
  DirectSolver(std::shared_ptr<Galerkin> galerkin, Adjoint adjoint)
      : galerkin_(std::move(galerkin)), adjoint_(adjoint) {}

  std::size_t workspace(std::size_t /*sources*/) const override { return galerkin_->inverse()->workspace(); }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& /*request*/) override {
    galerkin_->matrix();
    galerkin_->inverse()->apply(x, b, adjoint_);
    return {x.size(), {.iterations = 1, .true_residual = 0, .failure = ""}};
  }

 private:
  std::shared_ptr<Galerkin> galerkin_;
  Adjoint adjoint_;
};

}  // namespace

OperatorPtr coarse_operator(std::shared_ptr<Galerkin> galerkin, Precision precision) {
  if (galerkin->aggregation().coarse_lattice->parts() == 1) {
    return std::make_shared<CoarseOperator>(std::move(galerkin), precision, Sites::all);
  }
  return std::make_shared<EvenOddCoarseOperator>(std::move(galerkin), precision, Sites::all);
}

void bring_up_to_date(const Operator& coarse) { dynamic_cast<const CoarseForm&>(coarse).matrix(); }

std::unique_ptr<BoundSolver> direct_solver(const Operator& coarse, Adjoint adjoint) {
  const std::shared_ptr<Galerkin>& galerkin = dynamic_cast<const CoarseForm&>(coarse).galerkin();
  return galerkin->inverse() != nullptr ? std::make_unique<DirectSolver>(galerkin, adjoint) : nullptr;
}

}  // namespace trefoil::multigrid
