#include "cg.hpp"

#include <algorithm>
#include <cmath>

#include "multi_shift.hpp"
#include "trefoil/field/backend.hpp"
#include "trefoil/krylov/fallback_method.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::krylov {
namespace {

/// Whether a device would run out of work while the host judges a step. It is then worth starting the next one,
/// although that is lost if an update is due.
bool bound_by_latency(Fields fields) {
  constexpr std::size_t few_bytes = std::size_t{1} << 23U;
  return !fields.space().backend->uses_host_memory() && fields.size() * fields.space().bytes() < few_bytes;
}

/// On the normal equations, an operator that does not fuse the update of r needs a field for its product.
int temporary_fields(const Binding& binding) {
  const bool unfused = !binding.op->positive() && ability<FusedUpdate>(*binding.inner) == nullptr;
  return binding.nested || unfused ? 2 : 1;
}

}  // namespace

Cg::Cg(const Binding& binding)
    : Iterative(binding,
                {.kept = binding.nested ? 2 : 1, .temporary = temporary_fields(binding), .keeps_direction = true}),
      positive_(binding.op->positive()),
      normal_(positive_ ? binding.inner : normal_operator(binding.inner)) {
  if (const auto* factored = ability<Factored>(*normal_)) factor_ = factored->factor();
  bind_preconditioner(normal_, Need::hermitian);
}

void Cg::iterate(const Batch& batch) { binding().nested ? preconditioned_step(batch) : plain_steps(batch); }

/// The textbook recurrence, until a source needs an update.
void Cg::plain_steps(const Batch& batch) const {
  const auto r = gather(batch, &Source::r);
  const auto x = gather(batch, &Source::dx);
  const auto p = kept(batch, 0);
  const auto w = make_fields(space(), batch.size());
  Scalars rr(space().backend, gather(batch, [](const Source* source) { return Complex(source->rr); }));
  std::optional<Scalars> ahead;
  do {
    const Scalars pnp = ahead ? *ahead : curvature(p, w);  // p^dagger N p
    const Coefficient alpha = rr / pnp;
    const Scalars next_rr = descend(alpha, w, r);  // r -= alpha N p
    const Coefficient beta = next_rr / rr;
    const Reading reading({pnp, next_rr});
    axpy_xpby(alpha, p, x, r, beta);  // x += alpha p, and p = r + beta p
    rr = next_rr;
    if (bound_by_latency(p)) ahead = curvature(p, w);
    record_steps(batch, reading);
  } while (std::ranges::none_of(batch, &Source::due));
}

/// Returns p^dagger N p. It leaves w = B p if N = B^dagger B, and otherwise w = N p.
Scalars Cg::curvature(Fields p, Fields w) const {
  if (factor_) return apply_axpby_norm2(*factor_, 1.0, p, 0.0, w);
  normal_->apply(w, p);
  return dot(p, w);
}

/// r -= alpha N p, from the w of `curvature`. Returns |r|^2.
Scalars Cg::descend(const Coefficient& alpha, Fields w, Fields r) const {
  return factor_ ? apply_axpby_norm2(*factor_, -alpha, w, 1.0, r, Adjoint::yes) : axpby_norm2(-alpha, w, 1.0, r);
}

void Cg::record_steps(const Batch& batch, const Reading& reading) const {
  const std::vector<double> pnp = reading.real_parts(0);
  const std::vector<double> rr = reading.real_parts(1);
  for (std::size_t i = 0; i < batch.size(); ++i) record_step(*batch[i], batch[i]->rr * batch[i]->rr, pnp[i], rr[i]);
}

/// The flexible form: K r is made N-orthogonal to the last direction explicitly, so K may vary from step to step.
/// A source carries p^dagger N p, and w = N p.
void Cg::preconditioned_step(const Batch& batch) const {
  const auto r = gather(batch, &Source::r);
  const auto p = kept(batch, 0);
  const auto w = kept(batch, 1);
  const auto z = precondition(r);
  Coefficient beta(dot(w, z));
  beta.factors = gather(batch, [](const Source* source) { return ratio(-1, source->carried); });
  axpby(1.0, z, beta, p);
  normal_->apply(w, p);
  const Scalars pnp = dot(p, w);
  const Scalars pr = dot(p, r);
  axpby(pr / pnp, p, 1.0, gather(batch, &Source::dx));
  const Reading reading({axpby_norm2(-(pr / pnp), w, 1.0, r), pnp, pr});

  const std::vector<double> rr = reading.real_parts(0);
  const std::vector<double> curvatures = reading.real_parts(1);
  const std::vector<Complex> overlaps = reading.values(2);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    batch[i]->carried = curvatures[i];
    record_step(*batch[i], std::norm(overlaps[i]), curvatures[i], rr[i]);
  }
}

/// On the normal equations, a step lowers |b - A x|^2 by |p^dagger r|^2 / p^dagger N p.
void Cg::record_step(Source& source, double pr_squared, double pnp, double rr) const {
  count_applications(positive_ ? 1 : 2);
  record(source, pnp > 0 ? rr : 0, positive_ ? rr : source.estimate - pr_squared / pnp);
}

/// Sets r to c - N x, and makes the old part of p orthogonal to it, as the plain recurrence assumes.
void Cg::restart(Source& source, const Field& residual) {
  const Field exact = positive_ ? residual : Field(residual.space());
  if (!positive_) {
    binding().op->apply(exact, residual, Adjoint::yes);
    count_applications(1);
  }
  const double unit = positive_ ? source.convergence.residual() : norm(exact);
  if (!(unit > 0) || !std::isfinite(unit)) {
    return source.convergence.give_up(
        "A^dagger (b - A x) is zero or not finite; the operator is singular, or overflows");
  }
  // If the recurrence has lost track of the residual, its direction is of no use.
  constexpr double largest_jump = 10;
  const double rescale = source.unit / unit;
  const bool keep_direction = largest_jump * rescale * std::sqrt(source.rr) > 1;
  const bool plain = !binding().nested;
  const Field& p = source.kept[0];
  if (plain && keep_direction) axpby(-rescale, source.r, rescale, p);
  axpby(1 / unit, exact, 0.0, source.r);
  source.unit = unit;
  if (plain && keep_direction) {
    axpby(1.0 - dot(source.r, p).read().front(), source.r, 1.0, p);
  } else if (plain) {
    copy(p, source.r);
  } else if (!keep_direction) {
    set_zero(source.kept);
  }
}

namespace {

class CgNode final : public IterativeNode<Cg>, public MultiShift {
 public:
  using IterativeNode::IterativeNode;

  bool prefers_positive() const override { return true; }

  bool takes_shifts() const override { return !settings_.nested; }

  std::unique_ptr<BoundMultiShift> bind_shifts(OperatorPtr op) const override {
    return multi_shift_cg(Binding(settings_, std::move(op), Role::verified));
  }
};

class CgAsFallback final : public FallbackMethod {
 public:
  std::unique_ptr<Iterative> bind(const Binding& binding) const override { return std::make_unique<Cg>(binding); }
};

TREFOIL_NODE("cg", CgNode);
TREFOIL_SERVICE(FallbackMethod::service, CgAsFallback);

}  // namespace
}  // namespace trefoil::krylov
