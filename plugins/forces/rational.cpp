// det M for an operator with a Hermitian Q = Gamma S, such as the doublet. With R(x) close to 1 / sqrt(x),
//
//   |det M| = |det M_ee| det R(Q^2)^-1 det (1 + Z)^(1/2),   1 + Z = Q^2 R(Q^2)^2
//
//   rational              phi^dagger P(Q^2) phi, where P is some of R's factors; with pole 0, also - log |det M_ee|
//   rational_correction   phi^dagger (1 + Z)^(-1/2) phi
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "shifted_solver.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/fermion_term.hpp"
#include "trefoil/gauge/rational_approximation.hpp"

namespace trefoil::forces {
namespace {

/// A term that applies functions of Q^2.
class RationalTerm : public FermionTerm {
 public:
  const RationalApproximation& approximation() const { return *approximation_; }

  /// The poles whose weight it samples: [first, end).
  virtual std::pair<int, int> poles() const { return {0, 0}; }

  /// Each pole belongs to one term, and there is at most one correction.
  void check_among(const std::vector<const ForceTerm*>& action) const final {
    std::vector<int> uses(approximation_->degree());
    int corrections = 0;
    for (const ForceTerm* term : action) {
      const auto* other = dynamic_cast<const RationalTerm*>(term);
      if (other == nullptr || other->approximation_ != approximation_) continue;
      const auto [first, end] = other->poles();
      for (int pole = first; pole < end; ++pole) ++uses[pole];
      if (first == end) ++corrections;
    }
    for (int pole = 0; pole < std::ssize(uses); ++pole) {
      if (uses[pole] == 1) continue;
      throw InputError(approximation_->path(),
                       text("its pole {} is in {} of the task's terms; let their `poles` cover 0 to {} once", pole,
                            uses[pole], uses.size() - 1));
    }
    if (corrections > 1) throw InputError(approximation_->path(), "it has several corrections in one task; keep one");
    if (corrections == 0 && poles().first == 0) {
      config_.context().log().warn(text("{}: without a rational_correction, its error of {:.1e} stays in the action",
                                        approximation_->path(), approximation_->error()));
    }
  }

 protected:
  explicit RationalTerm(const Config& config)
      : FermionTerm(config, config.node<RationalApproximation>("approximation")->op()),
        approximation_(config.node<RationalApproximation>("approximation")) {}

  /// Some shifts, and their solver.
  struct Shifts {
    std::size_t count = 0;
    std::unique_ptr<ShiftedSolver> solver;
  };

  Shifts bind(const std::vector<double>& shifts) const {
    return {shifts.size(), bind_shifts(*solver_, *approximation_, shifts, kernels_)};
  }

  /// (Q^2 + shift)^-1 b for each shift, to `slack` times the tolerance.
  std::vector<Field> solve(const Field& b, const Shifts& shifts, Purpose purpose, double slack = 1) {
    std::vector<Field> x = make_fields(b.space(), shifts.count);
    accept(shifts.solver->solve(x, b, slack * tolerance(purpose)), purpose);
    return x;
  }

  /// f(Q^2) b, where `shifts` are those of f.
  Field evaluate(const RationalFunction& f, const Shifts& shifts, const Field& b, double slack = 1) {
    const std::vector<double> r = residues(f.zeros, f.shifts);
    Field result = new_field();
    combine(std::vector<Complex>(r.begin(), r.end()), solve(b, shifts, Purpose::action, slack), 0.0, result);
    axpby(f.factor, b, f.factor, result);
    return result;
  }

  std::size_t solving_workspace(const Shifts& shifts) const {
    return (shifts.count + 4) * phi_.space().bytes() + shifts.solver->workspace();
  }

 private:
  std::shared_ptr<const RationalApproximation> approximation_;
};

class Rational final : public RationalTerm {
 public:
  explicit Rational(const Config& config) : RationalTerm(config) {
    const int degree = approximation().degree();
    first_ = config.find<int>("poles/0").value_or(0);
    end_ = config.find<int>("poles/1").value_or(degree - 1) + 1;
    if (first_ >= end_ || end_ > degree) {
      config.fail("poles", text("expected [first, last] within 0 to {}, the poles of the approximation", degree - 1));
    }
    const RationalFunction& whole = approximation().function();
    part_ = {first_ == 0 ? whole.factor : 1,
             {whole.zeros.begin() + first_, whole.zeros.begin() + end_},
             {whole.shifts.begin() + first_, whole.shifts.begin() + end_}};
    shifts_ = bind(part_.shifts);
    zeros_ = bind(part_.zeros);
  }

  std::pair<int, int> poles() const override { return {first_, end_}; }

  std::size_t workspace(const GaugeField& /*gauge*/) const override {
    const std::size_t count = part_.shifts.size();
    return std::max({solving_workspace(shifts_), count * phi_.space().bytes() + schur_derivative_workspace(*op_, count),
                     first_ == 0 ? approximation().search_workspace() : 0});
  }

  void check_spectrum(Json& report) override {
    if (first_ == 0) approximation().check_spectrum(report);
  }

  /// With mu^2 the shifts and nu^2 the zeros, phi is factor^(-1/2) times
  ///   prod_k (Q + i mu_k) / (Q + i nu_k) eta = eta + sum_k r_k (nu_k + i Q) (Q^2 + nu_k^2)^-1 eta
  double refresh(const GaugeField& /*gauge*/, const RandomStream& stream) override {
    const std::vector<double> nu = roots(part_.zeros);
    const std::vector<double> r = residues(roots(part_.shifts), nu);
    std::vector<Complex> plain;
    std::vector<Complex> under_q;
    for (std::size_t k = 0; k < r.size(); ++k) {
      plain.emplace_back(r[k] * nu[k]);
      under_q.emplace_back(0, r[k]);
    }
    const Field eta = gaussian(stream);
    shifts_.solver->forget();
    const std::vector<Field> x = solve(eta, zeros_, Purpose::action);
    zeros_.solver->forget();
    combine(under_q, x, 0.0, phi_);
    kernels_->multiply_spin(phi_, approximation().gamma(), applied(*schur_, phi_));
    combine(plain, x, 1.0, phi_);
    const double scale = 1 / std::sqrt(part_.factor);
    axpby(scale, eta, scale, phi_);
    return real_dot(eta, eta) + even_action();
  }

  double action(const GaugeField& /*gauge*/) override {
    return real_dot(phi_, evaluate(part_, shifts_, phi_)) + even_action();
  }

  void add_force(const Field& force, const GaugeField& /*gauge*/, double weight) override {
    std::vector<double> weights = residues(part_.zeros, part_.shifts);
    for (double& residue : weights) residue *= weight * part_.factor;
    add_solution_force(force, op_, NormalForm::dagger_first, solve(phi_, shifts_, Purpose::force), weights,
                       TraceLog{Parity::even, first_ == 0 ? -weight : 0});
  }

 private:
  static std::vector<double> roots(std::vector<double> values) {
    for (double& value : values) value = std::sqrt(value);
    return values;
  }

  double even_action() const { return first_ == 0 ? -derivative().log_determinant(Parity::even) : 0; }

  int first_ = 0;
  int end_ = 0;
  RationalFunction part_;
  Shifts shifts_, zeros_;
};

/// Powers of 1 + Z are binomial series, which gain a factor of twice the approximation's error with each term.
class RationalCorrection final : public RationalTerm {
 public:
  explicit RationalCorrection(const Config& config)
      : RationalTerm(config), shifts_(bind(approximation().function().shifts)) {}

  bool has_force() const override { return false; }
  void add_force(const Field& /*force*/, const GaugeField& /*gauge*/, double /*weight*/) override {}

  std::size_t workspace(const GaugeField& /*gauge*/) const override { return solving_workspace(shifts_); }

  /// phi = (1 + Z)^(1/4) eta
  double refresh(const GaugeField& /*gauge*/, const RandomStream& stream) override {
    shifts_.solver->forget();
    Field power = gaussian(stream);
    const double size = norm(power);
    copy(phi_, power);
    double coefficient = 1;
    for (int n = 1; next_matters(norm(power) / size, n); ++n) {
      power = next_power(power, n, size);
      coefficient *= binomial_step(0.25, n);
      axpby(coefficient, power, 1.0, phi_);
    }
    return size * size;
  }

  /// Each power of Z gives two terms, since Z is Hermitian.
  double action(const GaugeField& /*gauge*/) override {
    const double size = norm(phi_);
    if (const std::optional<double> terms = two_terms(size)) return size * size + *terms;
    Field power = phi_;
    double sum = 0;
    double coefficient = 1;
    for (int n = 1; norm(power) > std::sqrt(tolerance(Purpose::action)) * size; ++n) {
      const Field before = std::exchange(power, next_power(power, n, size));
      coefficient *= binomial_step(-0.5, 2 * n - 1);
      sum += coefficient * real_dot(before, power);
      coefficient *= binomial_step(-0.5, 2 * n);
      sum += coefficient * real_dot(power, power);
    }
    return size * size + sum;
  }

 private:
  Field times_r(const Field& v, double slack = 1) { return evaluate(approximation().function(), shifts_, v, slack); }

  /// The largest |Z| on the interval.
  double bound() const { return approximation().error() * (2 + approximation().error()); }

  /// Whether Z^n eta can reach the tolerance, given the relative size of the power before it. If that is as small as
  /// the interval promises, so is the next.
  bool next_matters(double last, int n) const {
    const bool as_promised = n > 1 && last <= std::pow(bound(), n - 1);
    return last * (as_promised ? bound() : 1) > tolerance(Purpose::action);
  }

  /// -phi^dagger Z phi / 2 + 3 |Z phi|^2 / 8, if the series ends there. The first term is known after one solve, as
  /// phi^dagger Z phi = |S R phi|^2 - |phi|^2. The second is so small that half the digits do for its solve.
  std::optional<double> two_terms(double size) {
    const double small = std::sqrt(tolerance(Purpose::action));
    if (bound() > small) return std::nullopt;
    const Field once = times_r(phi_);
    const double first = std::pow(norm(applied(*schur_, once)), 2) - size * size;
    const Field power = applied(*approximation().squared(), times_r(once, 0.1 / small));
    const double second = axpby_norm2(-1.0, phi_, 1.0, power).read_real().front();
    if (!(std::sqrt(second) <= small * size)) return std::nullopt;
    return -first / 2 + 3 * second / 8;
  }

  /// binomial(exponent, n) / binomial(exponent, n - 1)
  static double binomial_step(double exponent, int n) { return (exponent - n + 1) / n; }

  /// Z v, as the n-th power of a series whose first term has the norm `size`. A smaller term needs fewer digits.
  Field next_power(const Field& v, int n, double size) {
    constexpr int most_powers = 50;
    constexpr double roughest = 1e-3;
    const double slack = std::max(1.0, std::min(0.1 * size / norm(v), roughest / tolerance(Purpose::action)));
    Field next = applied(*approximation().squared(), times_r(times_r(v, slack), slack));
    axpby(-1.0, v, 1.0, next);
    if (n > most_powers || !(norm(next) < norm(v))) {
      throw NotConverged(text("the series of {} does not converge; widen the interval of {}, or raise its degree",
                              config_.path(), approximation().path()));
    }
    return next;
  }

  Shifts shifts_;
};

TREFOIL_NODE("rational", Rational);
TREFOIL_NODE("rational_correction", RationalCorrection);

}  // namespace
}  // namespace trefoil::forces
