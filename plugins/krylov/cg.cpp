// Conjugate gradients on N x = c, with reliable updates.
//
// For a positive operator, N = A and c = b. For any other, N = A^dagger A and c = A^dagger b; either way the tolerance
// applies to |b - A x|. The recurrence runs in the node's precision, on vectors scaled to |r| = 1. Whenever r has
// fallen tenfold, a reliable update adds the collected correction to x and recomputes r in the caller's precision. It
// keeps the search direction, and with it the Krylov space.
#include <algorithm>
#include <cmath>

#include "convergence.hpp"
#include "trefoil/blas.hpp"
#include "trefoil/config.hpp"
#include "trefoil/context.hpp"
#include "trefoil/format.hpp"

namespace trefoil {
namespace {

struct Settings {
  std::optional<double> tolerance;
  int max_iterations;
  double reliable_delta;
};

/// The state of one source.
struct Source {
  Convergence convergence;
  Field r, p, dx;
  double unit = 0;        ///< What r, p and dx have to be multiplied by.
  double rr = 1;          ///< |r|^2
  double largest_rr = 1;  ///< Since the last reliable update.
  double estimate = 0;    ///< Of |b - A x|^2 / unit^2.
  int last_update = 0;
};

std::vector<Field> gather(const std::vector<Source*>& sources, Field Source::*member) {
  std::vector<Field> fields;
  fields.reserve(sources.size());
  for (const Source* source : sources) fields.push_back(source->*member);
  return fields;
}

class BoundCg final : public BoundSolver {
 public:
  BoundCg(OperatorPtr op, OperatorPtr inner, const Settings& settings, Log& log)
      : op_(std::move(op)), inner_(std::move(inner)), settings_(settings), log_(log) {
    if (!op_->positive()) factor_ = inner_;
    if (const auto* factored = ability<Factored>(*inner_)) factor_ = factored->factor();
  }

  std::size_t workspace(std::size_t sources) const override {
    return sources * (3 * inner_->space().bytes() + correction_space().bytes() + inner_->workspace()) +
           2 * op_->space().bytes() + op_->workspace();
  }

  std::vector<SolveResult> solve(Fields x, Fields b, const SolveRequest& request) override {
    constexpr int patience = 8;
    require_operands(x, op_->space(), b, op_->space());
    std::vector<Source> sources;
    for (std::size_t i = 0; i < x.size(); ++i) {
      sources.push_back({{op_, x[i], b[i], settings_.tolerance.value_or(request.tolerance(i)), patience},
                         Field(inner_->space()),
                         Field(inner_->space()),
                         Field(correction_space())});
      const Field residual(op_->space());
      sources.back().convergence.start(residual, request.guess);
      replace_residual(sources.back(), residual);
    }
    while (true) {
      std::vector<Source*> active;
      for (Source& source : sources) {
        if (needs_update(source)) reliable_update(source);
        if (!source.convergence.finished()) active.push_back(&source);
      }
      if (active.empty()) break;
      iterate(active);
    }
    std::vector<SolveResult> results;
    results.reserve(sources.size());
    for (Source& source : sources) results.push_back(source.convergence.result());
    return results;
  }

 private:
  /// Sixteen bits are too few to add up hundreds of steps.
  Space correction_space() const {
    return inner_->space().with(std::max(inner_->space().precision, Precision::single));
  }

  /// The textbook recurrence, until a source needs a reliable update.
  void iterate(const std::vector<Source*>& sources) const {
    const auto r = gather(sources, &Source::r);
    const auto p = gather(sources, &Source::p);
    const auto dx = gather(sources, &Source::dx);
    const auto w = make_fields(inner_->space(), sources.size());
    std::vector<Complex> known_rr;
    known_rr.reserve(sources.size());
    for (const Source* source : sources) known_rr.emplace_back(source->rr);
    Scalars rr(inner_->space().backend, known_rr);
    do {
      const Scalars pnp = curvature(p, w);
      const Coefficient alpha = rr / pnp;
      const Scalars next_rr = descend(alpha, w, r);
      axpy_xpby(alpha, p, dx, r, next_rr / rr);  // dx += alpha p, and p = r + beta p
      rr = next_rr;
      record(sources, pnp.read_real(), rr.read_real());
    } while (std::none_of(sources.begin(), sources.end(), [&](Source* source) { return needs_update(*source); }));
  }

  /// Returns p^dagger N p. If N = B^dagger B it leaves w = B p, and otherwise w = N p.
  Scalars curvature(Fields p, Fields w) const {
    if (factor_) return apply_axpby_norm2(*factor_, 1.0, p, 0.0, w);
    inner_->apply(w, p);
    return dot(p, w);
  }

  /// r -= alpha N p, returning |r|^2.
  Scalars descend(const Coefficient& alpha, Fields w, Fields r) const {
    return factor_ ? apply_axpby_norm2(*factor_, -alpha, w, 1.0, r, Adjoint::yes) : axpby_norm2(-alpha, w, 1.0, r);
  }

  void record(const std::vector<Source*>& sources, const std::vector<double>& pnp,
              const std::vector<double>& rr) const {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      Source& source = *sources[i];
      // On the normal equations, each step lowers |b - A x|^2 by alpha |r|^2.
      source.estimate = op_->positive() ? rr[i] : source.estimate - source.rr * source.rr / pnp[i];
      source.rr = pnp[i] > 0 ? rr[i] : 0;
      source.largest_rr = std::max(source.largest_rr, source.rr);
      ++source.convergence.result().iterations;
    }
    if (log_.wants_progress()) {
      Source& first = *sources.front();
      const SolveResult& result = first.convergence.result();
      const double fall = first.unit * std::sqrt(std::max(first.estimate, 0.0)) / first.convergence.residual();
      log_.progress(text("cg: iteration {}, residual {:.1e}, {} running", result.iterations,
                         result.true_residual * fall, sources.size()));
    }
  }

  /// Written so that NaN asks for an update, which then reports it.
  bool needs_update(Source& source) const {
    constexpr int longest_unchecked = 1000;
    const int iterations = source.convergence.result().iterations;
    if (source.convergence.finished() || iterations == source.last_update) return false;
    const double target = source.convergence.target() / source.unit;
    return !(source.estimate > target * target) ||
           !(source.rr > settings_.reliable_delta * settings_.reliable_delta * source.largest_rr) ||
           iterations >= std::min(settings_.max_iterations, source.last_update + longest_unchecked);
  }

  void reliable_update(Source& source) const {
    const Field residual(op_->space());
    axpby(source.unit, source.dx, 1.0, source.convergence.x());
    source.convergence.check(residual);
    source.last_update = source.convergence.result().iterations;
    if (source.last_update >= settings_.max_iterations) {
      source.convergence.give_up(text("`max_iterations` is {}; raise it", settings_.max_iterations));
    }
    replace_residual(source, residual);
  }

  /// Sets r from the true b - A x, and makes the old part of p orthogonal to it, as CG assumes.
  void replace_residual(Source& source, const Field& residual) const {
    if (source.convergence.finished()) return;
    const Field exact = op_->positive() ? residual : Field(op_->space());
    if (!op_->positive()) op_->apply(exact, residual, Adjoint::yes);
    const double unit = op_->positive() ? source.convergence.residual() : norm(exact);
    if (!(unit > 0) || !std::isfinite(unit)) {
      return source.convergence.give_up(
          "A^dagger (b - A x) is zero or not finite; the operator is singular, or overflows");
    }
    // If the recurrence has lost track of the residual, its direction is of no use.
    constexpr double largest_jump = 10;
    const double rescale = source.unit / unit;
    const bool keep_direction = largest_jump * rescale * std::sqrt(source.rr) > 1;
    if (keep_direction) axpby(-rescale, source.r, rescale, source.p);
    axpby(1 / unit, exact, 0.0, source.r);
    if (keep_direction) {
      axpby(1.0 - dot(source.r, source.p).read().front(), source.r, 1.0, source.p);
    } else {
      copy(source.p, source.r);
    }
    set_zero(source.dx);
    source.unit = unit;
    source.rr = source.largest_rr = 1;
    source.estimate = std::pow(source.convergence.residual() / unit, 2);
  }

  OperatorPtr op_;
  OperatorPtr inner_;   ///< In the precision of the recurrence.
  OperatorPtr factor_;  ///< B in that precision, if N = B^dagger B.
  Settings settings_;
  Log& log_;
};

class Cg final : public Solver {
 public:
  explicit Cg(const Config& config)
      : path_(config.path()),
        precision_(config.find<Precision>("precision")),
        settings_{config.find<double>("tolerance"), config.get<int>("max_iterations"),
                  config.get<double>("reliable_delta")},
        log_(config.context().log()) {}

  std::unique_ptr<BoundSolver> bind(OperatorPtr op, Role /*role*/) const override {
    return std::make_unique<BoundCg>(op, iteration_operator(op, precision_, path_), settings_, log_);
  }

 private:
  std::string path_;
  std::optional<Precision> precision_;
  Settings settings_;
  Log& log_;
};

TREFOIL_NODE("cg", Cg);

}  // namespace
}  // namespace trefoil
