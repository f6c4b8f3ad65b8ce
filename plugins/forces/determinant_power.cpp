// |det M / det M_2|^power, for any operator. With S the Schur complement, K is 2 m S for staggered quarks, and S^dagger
// S for all others, so the weight is det (K / K_2)^p with p = power or power / 2. For rational functions
//
//   R(x) close to x^(-p / 2),   G(x) close to x^(p / 2),   F(x) close to x^-p,
//
// the action is |R(K) R(K_2)^-1 phi|^2 - power log |det M_ee / det M_2,ee|, and its heatbath is exact. The force is
// that of psi^dagger F(K) psi with psi = G(K_2) phi, which takes one solve fewer and may have fewer poles.
#include <nlohmann/json.hpp>

#include "denominators.hpp"
#include "remez.hpp"
#include "shifted_solver.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::forces {
namespace {

/// The K of one operator, as scale N for a positive N.
struct PositiveForm {
  explicit PositiveForm(OperatorPtr dirac)
      : op(std::move(dirac)),
        staggered(ability<AntiHermitianHops>(*op)),
        schur(schur_complement(op, {parity_of(*op)})),
        n(staggered != nullptr ? schur : normal_operator(schur)),
        scale(staggered != nullptr ? 2 * staggered->mass() : 1) {}

  static Parity parity_of(const Operator& op) {
    return ability<AntiHermitianHops>(op) != nullptr ? Parity::even : Parity::odd;
  }

  double even_action(double power) const {
    return -power * ability<LinkDerivative>(*op)->log_determinant(Parity::even);
  }

  /// Adds the force of sum_i weights[i] Re left[i]^dagger N right[i] + log_weight log |det M_ee|.
  void add_force(const Field& force, std::vector<Field> left, std::vector<Field> right, std::vector<double> weights,
                 double log_weight) const {
    const std::size_t pairs = staggered != nullptr ? 0 : left.size();
    for (std::size_t i = 0; i < pairs; ++i) {  // dN = S^dagger dS + dS^dagger S
      left.push_back(applied(*schur, right[i]));
      right.push_back(std::exchange(left[i], applied(*schur, left[i])));
      weights.push_back(weights[i]);
    }
    add_schur_derivative(force, op, left, right, weights, TraceLog{Parity::even, log_weight});
  }

  /// The same for left = right, with the opposite weights.
  void add_inverse_force(const Field& force, const std::vector<Field>& x, std::vector<double> weights,
                         double log_weight) const {
    if (staggered == nullptr)
      return add_solution_force(force, op, NormalForm::dagger_first, x, weights, TraceLog{Parity::even, log_weight});
    for (double& weight : weights) weight = -weight;
    add_force(force, x, x, weights, log_weight);
  }

  OperatorPtr op;
  const AntiHermitianHops* staggered;
  OperatorPtr schur, n;
  double scale;
};

/// f(K) = constant + sum_k residues[k] (N + shift_k)^-1
struct PartialFractions {
  PartialFractions(RationalFunction f, const PositiveForm& form, const Solver& method) : constant(f.factor) {
    for (std::vector<double>* roots : {&f.zeros, &f.shifts}) {
      for (double& root : *roots) root /= form.scale;
    }
    residues = trefoil::residues(f.zeros, f.shifts);
    for (double& residue : residues) residue *= constant;
    solver = bind_shifts(method, form.n, f.shifts);
  }

  std::vector<double> weights(double factor) const {
    std::vector<double> products = residues;
    for (double& product : products) product *= factor;
    return products;
  }

  /// f(K) b, from the solutions for b.
  Field sum(const Field& b, const std::vector<Field>& solutions) const {
    Field result(b.space());
    copy(result, b);
    combine(std::vector<Complex>(residues.begin(), residues.end()), solutions, constant, result);
    return result;
  }

  double constant;
  std::vector<double> residues;
  std::unique_ptr<ShiftedSolver> solver;
};

/// An operator, and the functions of its K: for the action, for the heatbath and for the force.
struct Side {
  Side(PositiveForm positive, const RationalFunction& in_action, const RationalFunction& in_force, const Solver& solver)
      : form(std::move(positive)),
        action(in_action, form, solver),
        heatbath(reciprocal(in_action), form, solver),
        force(in_force, form, solver) {}

  PositiveForm form;
  PartialFractions action, heatbath, force;
};

class DeterminantPower final : public FermionTerm, public RatioOfDeterminants, public Approximate {
 public:
  explicit DeterminantPower(const Config& config)
      : FermionTerm(config, differentiable_operator(config), PositiveForm::parity_of(*differentiable_operator(config))),
        power_(config.get<double>("power")),
        interval_(config) {
    PositiveForm form(op_);
    const double largest = form.staggered != nullptr ? 1 : 2;
    const double p = power_ / largest;
    if (std::abs(p) < 1e-3 || std::abs(p) > 1 - 1e-3) {
      config.fail("power", text("for this operator, expected a power between -{0} and {0}, and not close to 0 or to "
                                "those; split a larger one among several terms",
                                largest));
    }
    const auto error = config.get<double>("error");
    const double force_error = config.find<double>("force_error").value_or(error);
    const RationalFunction r = approximate("action", -p / 2, error);
    sides_.emplace_back(std::move(form), r, approximate("force", -p, force_error), *solver_);
    if (config.has("operator_denominator")) {
      sides_.emplace_back(PositiveForm(denominator_of(config)), reciprocal(r),
                          approximate("denominator_force", p / 2, force_error), *solver_);
    } else {
      require_no_walls(config);
    }
    for (const Side& side : sides_) interval_.watch(side.form.n, side.form.scale);
  }

  Json definition() const override {
    return defining_keys(config_, {"force_tolerance", "action_tolerance", "interval", "error", "force_error"});
  }
  Json accuracy() const override { return {{"interval", interval_.ends()}, {"error", config_.get<double>("error")}}; }
  const Config& keys() const override { return config_; }
  double power() const override { return power_; }
  void check_among(const std::vector<const ForceTerm*>& action) const override { check_walls_among(action); }
  void describe(Json& report) const override { report.update(approximations_); }
  void check_spectrum(Json& report) override { interval_.check(report); }

  std::size_t workspace(const GaugeField& /*gauge*/) const override {
    const std::size_t field = phi_.space().bytes();
    std::size_t most = 0;
    for (const Side& side : sides_) {
      for (const PartialFractions* f : {&side.action, &side.heatbath, &side.force})
        most = std::max(most, f->residues.size() * field + f->solver->workspace());
    }
    const std::size_t kept = sides_.size() > 1 ? sides_.back().force.residues.size() : 0;
    const std::size_t pairs =
        std::max(sides_.front().force.residues.size(), (sides_.front().form.staggered != nullptr ? 1 : 2) * kept);
    most = std::max(most, (pairs + kept) * field + schur_derivative_workspace(*op_, pairs));
    return std::max((kept + 3) * field + most, interval_.workspace());
  }

  double refresh(const GaugeField& /*gauge*/, const RandomStream& stream) override {
    const Field eta = gaussian(stream);
    Field field = eta;
    for (const Side& side : sides_) {
      for (const PartialFractions* f : {&side.action, &side.heatbath, &side.force}) f->solver->forget();
      field = side.heatbath.sum(field, solve(side.heatbath, field, Purpose::action));
    }
    copy(phi_, field);
    return real_dot(eta, eta) + even_action();
  }

  double action(const GaugeField& /*gauge*/) override {
    Field field = phi_;
    for (std::size_t n = sides_.size(); n-- > 0;)
      field = sides_[n].action.sum(field, solve(sides_[n].action, field, Purpose::action));
    return real_dot(field, field) + even_action();
  }

  /// With x_k, y_j and z_j the shifted solutions for psi, phi and F(K) psi, the action changes by
  ///   -sum_k f_k x_k^dagger dN x_k - 2 sum_j g_j Re z_j^dagger dN_2 y_j.
  void add_force(const Field& force, const GaugeField& /*gauge*/, double weight) override {
    if (sides_.size() == 1) {
      add_numerator_force(force, phi_, weight);
      return;
    }
    const PartialFractions& g = sides_.back().force;
    const std::vector<Field> y = solve(g, phi_, Purpose::force);
    const std::vector<Field> z = solve(g, add_numerator_force(force, g.sum(phi_, y), weight), Purpose::force);
    sides_.back().form.add_force(force, z, y, g.weights(-2 * weight), weight * power_);
  }

 private:
  RationalFunction approximate(const std::string& use, double exponent, double error) {
    const std::optional<PowerApproximation> best = remez(exponent, interval_.ends(), error);
    if (!best)
      config_.fail("interval",
                   text("no rational function has the error {:g} on all of it; narrow it, or allow more", error));
    const PowerApproximation& found = *best;
    approximations_[use] = {
        {"exponent", exponent}, {"degree", found.function.shifts.size()}, {"relative_error", found.error}};
    return found.function;
  }

  std::vector<Field> solve(const PartialFractions& f, const Field& b, Purpose purpose) {
    std::vector<Field> x = make_fields(b.space(), f.residues.size());
    accept(f.solver->solve(x, b, tolerance(purpose)), purpose);
    return x;
  }

  /// Returns F(K) psi.
  Field add_numerator_force(const Field& force, const Field& psi, double weight) {
    const Side& side = sides_.front();
    const std::vector<Field> x = solve(side.force, psi, Purpose::force);
    side.form.add_inverse_force(force, x, side.force.weights(weight), -weight * power_);
    return side.force.sum(psi, x);
  }

  double even_action() const {
    return sides_.front().form.even_action(power_) + (sides_.size() > 1 ? sides_.back().form.even_action(-power_) : 0);
  }

  double power_;
  SpectralInterval interval_;
  Json approximations_;
  std::vector<Side> sides_;  ///< The numerator, and any denominator.
};

TREFOIL_NODE("determinant_power", DeterminantPower);

}  // namespace
}  // namespace trefoil::forces
