// Two flavours, with S shifted by rho and S_2 by rho_denominator:
//
//   determinant         |S^-1 gamma_5 phi|^2 - 2 log |det M_ee|
//   determinant_ratio   |S^-1 S_2 phi|^2 - 2 log |det M_ee / det M_2,ee|
//
// For |S^-1 b|^2, let x = S^-1 b and y = S^-dagger x. It changes by 2 Re y^dagger (db - dS x). If M_2 is M, then
// dS_2 = dS, and the logarithm vanishes. For domain walls, each S stands for its adjoint, as in other codes.
#include <algorithm>

#include "denominators.hpp"
#include "staggered_determinant.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/gamma.hpp"
#include "trefoil/gauge/fermion_term.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"
#include "trefoil/linear/normal_operator.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::forces {
namespace {

/// The operator of a term, with the shift at a key.
OperatorPtr with_rho(const OperatorPtr& op, const Config& config, std::string_view key) {
  const double rho = config.find<double>(key).value_or(0);
  if (ability<AntiHermitianHops>(*op) != nullptr) {
    throw InputError(config.path(),
                     "this term takes no staggered quarks; use determinant_power, and for four tastes two of them with "
                     "the power 0.5");
  }
  if (rho == 0) return ability<FifthDimension>(*op) != nullptr ? adjoint_operator(op) : op;
  const auto* shift = ability<HasenbuschShift>(*op);
  if (shift == nullptr) config.fail(key, "the operator has no Hasenbusch shift; use 0");
  return shift->with_rho(Parity::odd, rho);
}

/// -2 log |det M_ee|
double even_action(const Operator& op) { return -2 * ability<LinkDerivative>(op)->log_determinant(Parity::even); }

/// A multi-shift solver on the single shift 0. It stores its residuals, and so moves less memory and takes fewer steps
/// than plain CG. It takes no guess.
class WithoutShift final : public BoundSolver {
 public:
  explicit WithoutShift(std::unique_ptr<BoundMultiShift> solver) : solver_(std::move(solver)) {}

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    return solver_->solve(x, b, {0}, request);
  }

  std::size_t workspace(std::size_t sources) const override { return solver_->workspace(sources, 1); }

 private:
  std::unique_ptr<BoundMultiShift> solver_;
};

/// |S^-1 b|^2, by one solve with S S^dagger if the solver prefers that, and otherwise by one with each factor.
class TwoFlavours : public FermionTerm {
 public:
  std::size_t workspace(const GaugeField& /*gauge*/) const override {
    const std::size_t solving = std::max(first_->workspace(1), second_ ? second_->workspace(1) : 0);
    return 3 * phi_.space().bytes() + std::max(solving, schur_derivative_workspace(*op_, 1));
  }

  /// Whether the term's numerator is that operator node with that shift.
  bool supplies(const Config& node, double rho) const {
    return config_.of("operator").path() == node.path() && config_.get<double>("rho") == rho;
  }

 protected:
  struct Solutions {
    Field x, y;
  };

  explicit TwoFlavours(const Config& config)
      : FermionTerm(config, with_rho(differentiable_operator(config), config, "rho")) {
    const OperatorPtr adjoint = adjoint_operator(schur_);

    if (!solver_->prefers_positive()) {
      first_ = solver_->bind(schur_);
      second_ = solver_->bind(adjoint);
    } else if (const MultiShift* multi_shift = multi_shift_of(*solver_)) {
      first_ = std::make_unique<WithoutShift>(multi_shift->bind_shifts(normal_operator(adjoint)));
    } else {
      first_ = solver_->bind(normal_operator(adjoint));
    }
  }

  Field solve(BoundSolver& solver, const Field& b, Purpose purpose, const std::optional<Field>& guess = std::nullopt) {
    Field x = new_field();
    if (guess) copy(x, *guess);
    double wanted = tolerance(purpose);
    // The error of this x makes most of the force's, so one of the digits that the guess saves goes to accuracy.
    if (guess && purpose == Purpose::force && wanted > default_tolerance)
      wanted = std::max(0.1 * wanted, default_tolerance);
    accept(solver.solve(x, b, {.tolerances = {wanted}, .guess = guess.has_value()}), purpose);
    return x;
  }

  /// A guess of S^-1 b that depends on no earlier solve, and so keeps a trajectory reversible.
  virtual std::optional<Field> guess() const { return std::nullopt; }

  /// The form for the normal equations is stationary in y, and so its error is of second order.
  double inverse_norm2(const Field& b) {
    const Field solution = solve_first(b, Purpose::action);
    if (second_) return real_dot(solution, solution);
    const Field x = applied(*schur_, solution, Adjoint::yes);
    return 2 * real_dot(b, solution) - real_dot(x, x);
  }

  Solutions solve_for_force(const Field& b) {
    const Field solution = solve_first(b, Purpose::force);
    if (second_) return {solution, solve(*second_, solution, Purpose::force)};
    return {applied(*schur_, solution, Adjoint::yes), solution};
  }

  void forget() {
    first_->forget();
    if (second_) second_->forget();
  }

 private:
  /// The guess is of no use for S S^dagger.
  Field solve_first(const Field& b, Purpose purpose) {
    return solve(*first_, b, purpose, second_ ? guess() : std::nullopt);
  }

  std::unique_ptr<BoundSolver> first_;
  std::unique_ptr<BoundSolver> second_;
};

class Determinant final : public TwoFlavours {
 public:
  explicit Determinant(const Config& config)
      : TwoFlavours(config), gamma5_(kronecker(unit_matrix(phi_.space().components / 12), gamma5())) {}

  double refresh(const GaugeField& /*gauge*/, const RandomStream& stream) override {
    forget();
    const Field eta = gaussian(stream);
    kernels_->multiply_spin(phi_, gamma5_, applied(*schur_, eta));
    return real_dot(eta, eta) + even_action(*op_);
  }

  double action(const GaugeField& /*gauge*/) override { return inverse_norm2(source()) + even_action(*op_); }

  void add_force(const Field& force, const GaugeField& /*gauge*/, double weight) override {
    const Solutions solutions = solve_for_force(source());
    add_schur_derivative(force, op_, solutions.y, solutions.x, {-2 * weight}, TraceLog{Parity::even, -2 * weight});
  }

 private:
  Field source() const {
    Field b = new_field();
    kernels_->multiply_spin(b, gamma5_, phi_);
    return b;
  }

  SpinMatrix gamma5_;
};

class DeterminantRatio final : public TwoFlavours, public RatioOfDeterminants {
 public:
  explicit DeterminantRatio(const Config& config)
      : TwoFlavours(config),
        two_operators_(config.has("operator_denominator")),
        op2_(with_rho(denominator_operator(), config, "rho_denominator")),
        denominator_(schur_complement(op2_, {})),
        heatbath_(heatbath_solver()->bind(denominator_)) {}

  std::size_t workspace(const GaugeField& gauge) const override {
    return std::max(TwoFlavours::workspace(gauge), 3 * phi_.space().bytes() + heatbath_->workspace(1));
  }

  const Config& keys() const override { return config_; }
  double power() const override { return 2; }

  void check_among(const std::vector<const ForceTerm*>& action) const override {
    if (check_walls_among(action)) return;
    const double rho = config_.find<double>("rho_denominator").value_or(0);
    const Config node = config_.of(two_operators_ ? "operator_denominator" : "operator");
    const auto cancels = [&](const ForceTerm* term) {
      const auto* other = dynamic_cast<const TwoFlavours*>(term);
      return other != nullptr && other->supplies(node, rho);
    };
    if (std::ranges::any_of(action, cancels)) return;
    config_.context().log().warn(text("{}: no term on the same operator has rho = {}, so nothing cancels it",
                                      config_.path(two_operators_ ? "operator_denominator" : "rho_denominator"), rho));
  }

  double refresh(const GaugeField& /*gauge*/, const RandomStream& stream) override {
    forget();
    heatbath_->forget();
    const Field eta = gaussian(stream);
    copy(phi_, solve(*heatbath_, applied(*schur_, eta), Purpose::action, eta));
    return real_dot(eta, eta) + even_ratio();
  }

  double action(const GaugeField& /*gauge*/) override {
    return inverse_norm2(applied(*denominator_, phi_)) + even_ratio();
  }

  void add_force(const Field& force, const GaugeField& /*gauge*/, double weight) override {
    const Solutions solutions = solve_for_force(applied(*denominator_, phi_));
    if (two_operators_) {
      add_schur_derivative(force, op_, solutions.y, solutions.x, {-2 * weight}, TraceLog{Parity::even, -2 * weight});
      add_schur_derivative(force, op2_, solutions.y, phi_, {2 * weight}, TraceLog{Parity::even, 2 * weight});
    } else {
      axpby(1.0, phi_, -1.0, solutions.x);
      add_schur_derivative(force, op_, solutions.y, solutions.x, {2 * weight});
    }
  }

 private:
  OperatorPtr denominator_operator() const {
    if (!two_operators_) {
      require_no_walls(config_);
      if (config_.has("rho_denominator")) return differentiable_operator(config_);
      throw InputError(config_.path(), R"(a ratio needs the key "rho_denominator" or "operator_denominator")");
    }
    return denominator_of(config_);
  }

  std::shared_ptr<const Solver> heatbath_solver() const {
    if (!config_.has("heatbath_solver")) return solver_;
    auto solver = config_.node<Solver>("heatbath_solver");
    if (const auto own = solver->stated_criterion(); own && config_.has("action_tolerance")) {
      config_.fail("action_tolerance", text("{} would override it; remove one of the two", *own));
    }
    return solver;
  }

  double even_ratio() const { return two_operators_ ? even_action(*op_) - even_action(*op2_) : 0; }

  /// Its residual is only the difference of the two masses.
  std::optional<Field> guess() const override { return phi_; }

  bool two_operators_;
  OperatorPtr op2_;
  OperatorPtr denominator_;
  std::unique_ptr<BoundSolver> heatbath_;
};

std::shared_ptr<Node> make_determinant(const Config& config) {
  const OperatorPtr op = differentiable_operator(config);
  if (ability<AntiHermitianHops>(*op) != nullptr) return staggered_determinant(config);
  require_no_walls(config);
  return std::make_shared<Determinant>(config);
}

const Registration registration_determinant({"determinant", &make_determinant, nullptr, nullptr});
TREFOIL_NODE("determinant_ratio", DeterminantRatio);

}  // namespace
}  // namespace trefoil::forces
