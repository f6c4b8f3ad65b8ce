// CG runs on the smallest shift. The residual for a shift that is larger by s is zeta r, where
//
//   zeta' = zeta / (1 + alpha s + (alpha beta_old / alpha_old) (1 - zeta / zeta_old))
//
// and with its direction divided by zeta, x += alpha zeta' p and p = r + beta (zeta' / zeta) p.
//
// Replacing r would break that relation, so the shared recurrence ends where its precision does. Plain CG then checks
// each shift's true residual, and refines those that fall short.
#include "multi_shift.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "cg.hpp"
#include "trefoil/context.hpp"
#include "trefoil/format.hpp"

namespace trefoil {
namespace {

/// A + shift
class Shifted final : public Operator, public PrecisionCopies {
 public:
  Shifted(OperatorPtr op, double shift) : op_(std::move(op)), shift_(shift) {}

  Space space() const override { return op_->space(); }
  bool positive() const override { return true; }
  std::size_t workspace() const override { return op_->workspace(); }

  OperatorPtr copy_in(Precision precision) const override {
    OperatorPtr copy = in_precision(op_, precision);
    return copy ? std::make_shared<Shifted>(std::move(copy), shift_) : nullptr;
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    op_->apply(out, in, adjoint);
    if (shift_ != 0) axpby(shift_, in, 1.0, out);
  }

 private:
  OperatorPtr op_;
  double shift_;
};

/// One shift of one source.
struct Pole {
  Convergence convergence;
  double excess;  ///< Over the smallest shift.
  Field p, dx;
  double zeta = 1;
  double old_zeta = 1;
  bool running = true;
};

/// One source, scaled to norm 1.
struct Family {
  std::vector<Pole> poles;
  Field r;
  Field p;  ///< That of the smallest shift.
  double rr = 1;
  double memory = 0;  ///< beta_old / alpha_old
  int iterations = 0;
};

class MultiShiftCg final : public BoundMultiShift {
 public:
  explicit MultiShiftCg(const Binding& binding) : binding_(binding), limit_(binding.config.get<int>("max_iterations")) {
    if (!binding.op->positive()) {
      throw InputError(binding.config.path(),
                       "multi-shift CG needs a Hermitian positive operator, and the one that it is used on is not; "
                       "use it on the `normal` of that operator");
    }
    if (binding.nested) {
      binding.config.fail("preconditioner", "preconditioned shifts share no Krylov space; remove this key");
    }
  }

  std::size_t workspace(std::size_t sources, std::size_t shifts) const override {
    const Space space = binding_.inner->space();
    const std::size_t shared = (shifts + 2) * space.bytes() + shifts * correction_space(space).bytes();
    return std::max(sources * (shared + binding_.inner->workspace()), Cg(binding_).workspace(sources));
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const std::vector<double>& shifts,
                                 const SolveRequest& request) override {
    if (request.guess || shifts.empty() ||
        !std::all_of(shifts.begin(), shifts.end(), [](double s) { return s >= 0; })) {
      throw std::invalid_argument("multi-shift CG takes one or more shifts that are not negative, and no guess");
    }
    std::vector<Field> repeated;
    for (const Field& source : b) repeated.insert(repeated.end(), shifts.size(), source);
    require_operands(x, binding_.op->space(), repeated, binding_.op->space());
    const ProfileRange range(*b.space().backend, binding_.config.path());
    const SolverStatistics::Timer timer(*binding_.statistics, b.size());

    std::vector<SolveResult> results = solve_together(x, b, shifts, request);
    for (std::size_t j = 0; j < shifts.size(); ++j) {
      std::vector<Field> solutions;
      std::vector<int> done;
      SolveRequest refinement{.tolerances = {}, .guess = true};
      for (std::size_t n = j; n < x.size(); n += shifts.size()) {
        solutions.push_back(x[n]);
        done.push_back(results[n].iterations);
        refinement.tolerances.push_back(request.tolerance(n));
      }
      Cg cg(Binding(binding_, std::make_shared<Shifted>(binding_.op, shifts[j]), Role::verified));
      const std::vector<SolveResult> refined = cg.resume(solutions, b, refinement, done, j == 0);
      for (std::size_t i = 0; i < b.size(); ++i) results[i * shifts.size() + j] = refined[i];
    }
    return results;
  }

 private:
  std::vector<SolveResult> solve_together(Fields x, Fields b, const std::vector<double>& shifts,
                                          const SolveRequest& request) const {
    const Space space = binding_.inner->space();
    const auto smallest = std::min_element(shifts.begin(), shifts.end());
    std::vector<Family> families;
    families.reserve(b.size());
    std::vector<Family*> running;
    for (std::size_t i = 0; i < b.size(); ++i) {
      std::vector<Pole> poles;
      for (const double shift : shifts) {
        const std::size_t n = i * shifts.size() + poles.size();
        poles.push_back({{binding_, x[n], b[i], request.tolerance(n), 1, n == 0},
                         shift - *smallest,
                         Field(space),
                         Field(correction_space(space))});
      }
      const Field p = poles[smallest - shifts.begin()].p;
      families.push_back({std::move(poles), Field(space), p});
      if (start(families.back(), b[i])) running.push_back(&families.back());
    }

    const Shifted base(binding_.inner, *smallest);
    while (!running.empty()) running = step(base, running);

    std::vector<SolveResult> results;
    for (const Family& family : families) {
      binding_.statistics->iterations += family.iterations;
      for (const Pole& pole : family.poles) {
        const Convergence& convergence = pole.convergence;
        if (family.iterations > 0) axpby(convergence.residual(), pole.dx, 0.0, convergence.x());
        results.push_back(convergence.result());
      }
    }
    return results;
  }

  /// Returns whether there is anything to solve.
  static bool start(Family& family, const Field& b) {
    bool needed = false;
    for (Pole& pole : family.poles) {
      Convergence::start({&pole.convergence}, false);
      pole.running = !pole.convergence.finished();
      needed = needed || pole.running;
    }
    if (!needed) return false;
    axpby(1 / family.poles.front().convergence.residual(), b, 0.0, family.r);
    for (const Pole& pole : family.poles) {
      copy(pole.p, family.r);
      set_zero(pole.dx);
    }
    return true;
  }

  /// Returns the sources that go on.
  std::vector<Family*> step(const Operator& base, const std::vector<Family*>& families) const {
    const auto p = gather(families, &Family::p);
    const auto w = make_fields(base.space(), families.size());
    base.apply(w, p);
    binding_.statistics->operator_applications += std::ssize(families);
    const Scalars pw = dot(p, w);
    Coefficient alpha(gather(families, [](const Family* family) { return Complex(family->rr); }));
    alpha.denominator = pw;
    const std::vector<double> rr = axpby_norm2(-alpha, w, 1.0, gather(families, &Family::r)).read_real();
    const std::vector<double> curvatures = pw.read_real();

    std::vector<Family*> running;
    for (std::size_t i = 0; i < families.size(); ++i) {
      Family& family = *families[i];
      const bool broken = !(curvatures[i] > 0) || !std::isfinite(rr[i]);
      if (!broken && advance(family, family.rr / curvatures[i], rr[i])) running.push_back(&family);
    }
    return running;
  }

  /// Updates dx and p of the shifts that are running, and returns whether any goes on.
  bool advance(Family& family, double alpha, double rr) const {
    const double beta = rr / family.rr;
    const double floor = epsilon(binding_.inner->space().precision);
    std::vector<const Pole*> moved;
    std::vector<Complex> alphas;
    std::vector<Complex> betas;
    bool goes_on = false;
    for (Pole& pole : family.poles) {
      if (!pole.running && pole.excess > 0) continue;
      const double fall = 1 / (1 + alpha * pole.excess + alpha * family.memory * (1 - pole.zeta / pole.old_zeta));
      pole.old_zeta = pole.zeta;
      pole.zeta *= fall;
      moved.push_back(&pole);
      alphas.emplace_back(alpha * pole.zeta);
      betas.emplace_back(beta * fall);

      Convergence& convergence = pole.convergence;
      const double estimate = pole.zeta * std::sqrt(rr);
      convergence.count(1, estimate * convergence.residual());
      pole.running = estimate > std::max(floor, convergence.target() / convergence.residual());
      goes_on = goes_on || pole.running;
    }
    axpy_xpby(alphas, gather(moved, &Pole::p), gather(moved, &Pole::dx), std::vector(moved.size(), family.r), betas);
    family.rr = rr;
    family.memory = beta / alpha;
    if (Log& log = binding_.config.context().log(); log.wants_progress()) {
      log.progress(text("cg with shifts: iteration {}, residual {:.1e}", family.iterations, std::sqrt(rr)));
    }
    return ++family.iterations < limit_ && goes_on;
  }

  Binding binding_;
  int limit_;
};

}  // namespace

std::unique_ptr<BoundMultiShift> multi_shift_cg(const Binding& binding) {
  return std::make_unique<MultiShiftCg>(binding);
}

}  // namespace trefoil
