#include "deflation.hpp"

#include <cmath>

#include "cycle.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::multigrid {
namespace {

/// It keeps V in the span of the modes such that W = A V is orthonormal. Then x = V W^dagger b.
class DeflatedSolver final : public Stage {
 public:
  DeflatedSolver(std::shared_ptr<LowModes> modes, OperatorPtr whole, OperatorPtr working, Adjoint adjoint,
                 std::unique_ptr<BoundSolver> solver)
      : Stage(std::move(solver)),
        modes_(std::move(modes)),
        whole_(std::move(whole)),
        op_(std::move(working)),
        adjoint_(adjoint),
        v_(make_fields(op_->space(), modes_->count())),
        w_(make_fields(op_->space(), v_.size())) {}

  std::size_t workspace(std::size_t sources) const override { return inner().workspace(sources); }

  void prepare() override {
    const std::shared_ptr<const Spectrum>& spectrum = modes_->current();
    Origin now = ability<Stencil>(*whole_)->origin();
    if (projected_.lock() != spectrum || now != origin_) project(*spectrum);
    projected_ = spectrum;
    origin_ = std::move(now);
    Stage::prepare();
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    for (std::size_t i = 0; i < x.size(); ++i) combine(dots(w_, b[i]), v_, 0.0, x[i]);
    return inner().solve(x, b, {request.tolerances, true});
  }

 private:
  void project(const Spectrum& spectrum) const {
    for (std::size_t i = 0; i < v_.size(); ++i) {
      copy(adjoint_ == Adjoint::no ? v_[i] : w_[i], spectrum.pairs.at(i).vector);
      if (adjoint_ == Adjoint::yes) op_->apply(v_[i], w_[i], Adjoint::yes);  // from right to left singular vectors
      op_->apply(w_[i], v_[i]);
      for (int pass = 0; pass < 2 && i > 0; ++pass) {
        const Coefficient overlaps = -Coefficient(dots(std::span(w_).first(i), w_[i]));
        combine(overlaps, std::span(w_).first(i), 1.0, w_[i]);
        combine(overlaps, std::span(v_).first(i), 1.0, v_[i]);
      }
      const double length = norm(w_[i]);
      for (const Field& field : {v_[i], w_[i]}) axpby(length > 0 ? 1 / length : 0, field, 0.0, field);
    }
  }

  std::shared_ptr<LowModes> modes_;
  OperatorPtr whole_;
  OperatorPtr op_;
  Adjoint adjoint_;
  std::vector<Field> v_, w_;
  std::weak_ptr<const Spectrum> projected_;
  std::optional<Origin> origin_;
};

}  // namespace

LowModes::LowModes(OperatorPtr whole, const OperatorPtr& working, const std::shared_ptr<const Eigensolver>& eigensolver)
    : whole_(std::move(whole)),
      eigenspace_(eigensolver, eigensolver->hermitian() ? normal_operator(working) : working, Role::bounded) {}

const std::shared_ptr<const Spectrum>& LowModes::current() {
  if (Origin now = ability<Stencil>(*whole_)->origin(); !origin_ || !origin_->same_hops(now)) {
    spectrum_.reset();
    spectrum_ = eigenspace_.current();
    origin_ = std::move(now);
    ++searches_;
  }
  return spectrum_;
}

std::unique_ptr<BoundSolver> deflated(std::shared_ptr<LowModes> modes, OperatorPtr whole, OperatorPtr working,
                                      Adjoint adjoint, std::unique_ptr<BoundSolver> solver) {
  return std::make_unique<DeflatedSolver>(std::move(modes), std::move(whole), std::move(working), adjoint,
                                          std::move(solver));
}

}  // namespace trefoil::multigrid
