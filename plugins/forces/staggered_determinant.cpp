// det M of a staggered operator, which is four tastes: phi^dagger (4 m^2 - D^2)^-1 phi on even sites, where
// 4 m^2 - D^2 = 2 m S.
#include "staggered_determinant.hpp"

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"

namespace trefoil::forces {
namespace {

class StaggeredDeterminant final : public FermionTerm {
 public:
  explicit StaggeredDeterminant(const Config& config)
      : FermionTerm(config, differentiable_operator(config), Parity::even),
        scale_(2 * ability<AntiHermitianHops>(*op_)->mass()),
        bound_(solver_->bind(schur_)) {
    if (config.get<double>("rho") != 0) config.fail("rho", "the operator has no Hasenbusch shift; use 0");
  }

  std::size_t workspace(const GaugeField& /*gauge*/) const override {
    return 2 * op_->space().bytes() + std::max(bound_->workspace(1), schur_derivative_workspace(*op_, 1));
  }

  /// phi is the even half of M^dagger eta. That has half as many numbers as eta, so the action takes a solve.
  double refresh(const GaugeField& gauge, const RandomStream& stream) override {
    bound_->forget();
    const Field eta(op_->space());
    fill_gaussian(eta, stream);
    copy(phi_, applied(*op_, eta, Adjoint::yes)[Parity::even]);
    return action(gauge);
  }

  /// This form is stationary in x, and so its error is of second order.
  double action(const GaugeField& /*gauge*/) override {
    const Field x = solve(Purpose::action);
    return (2 * real_dot(phi_, x) - real_dot(x, applied(*schur_, x))) / scale_;
  }

  void add_force(const Field& force, const GaugeField& /*gauge*/, double weight) override {
    const Field x = solve(Purpose::force);
    add_schur_derivative(force, op_, x, x, {-weight / scale_});
  }

 private:
  /// S^-1 phi
  Field solve(Purpose purpose) {
    Field x = new_field();
    accept(bound_->solve(x, phi_, {.tolerances = {tolerance(purpose)}}), purpose);
    return x;
  }

  double scale_;
  std::unique_ptr<BoundSolver> bound_;
};

}  // namespace

std::shared_ptr<ForceTerm> staggered_determinant(const Config& config) {
  return std::make_shared<StaggeredDeterminant>(config);
}

}  // namespace trefoil::forces
