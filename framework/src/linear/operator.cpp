// The generic versions of what an operator may do faster itself.
#include "trefoil/linear/operator.hpp"

#include "trefoil/field/blas.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"
#include "unfused.hpp"

namespace trefoil {
namespace {

class SchurFromBlocks final : public Operator, public PrecisionCopies, public ComplementOf {
 public:
  SchurFromBlocks(OperatorPtr full, SchurForm form) : full_(std::move(full)), form_(form) {}

  Space space() const override { return full_->space().with(sites_of(form_.parity)); }
  std::size_t workspace() const override { return 3 * space().bytes() + full_->workspace(); }
  OperatorPtr whole() const override { return full_; }
  bool positive() const override { return ability<AntiHermitianHops>(*full_) != nullptr; }
  SchurForm form() const override { return form_; }

  OperatorPtr copy_in(Precision precision) const override {
    const OperatorPtr copy = in_precision(full_, precision);
    return copy ? schur_complement(copy, form_) : nullptr;
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space(), in, space());
    const auto work = make_fields(space(), in.size());
    if (!form_.symmetric) {
      hop_there_and_back(work, in, adjoint);
      blocks().diagonal(out, in, adjoint);
      axpby(-1.0, work, 1.0, out);
      return;
    }
    if (adjoint == Adjoint::no) {
      hop_there_and_back(work, in, adjoint);
      blocks().diagonal_inverse(out, work, adjoint);
    } else {
      blocks().diagonal_inverse(work, in, adjoint);
      hop_there_and_back(out, work, adjoint);
    }
    axpby(1.0, in, -1.0, out);
  }

 private:
  const EvenOddBlocks& blocks() const { return *ability<EvenOddBlocks>(*full_); }

  /// M_pq M_qq^-1 M_qp
  void hop_there_and_back(Fields out, Fields in, Adjoint adjoint) const {
    const Space other = space().with(sites_of(opposite(form_.parity)));
    const auto hopped = make_fields(other, in.size());
    const auto inverted = make_fields(other, in.size());
    blocks().off_diagonal(hopped, in, adjoint);
    blocks().diagonal_inverse(inverted, hopped, adjoint);
    blocks().off_diagonal(out, inverted, adjoint);
  }

  OperatorPtr full_;
  SchurForm form_;
};

}  // namespace

OperatorPtr in_precision(const OperatorPtr& op, Precision precision) {
  if (op->space().precision == precision) return op;
  const auto* copies = ability<PrecisionCopies>(*op);
  return copies != nullptr ? copies->copy_in(precision) : nullptr;
}

OperatorPtr schur_complement(const OperatorPtr& op, SchurForm form) {
  if (ability<EvenOddBlocks>(*op) == nullptr) return nullptr;
  if (const auto* fused = ability<FusedSchur>(*op)) {
    if (OperatorPtr schur = fused->fused_schur(form)) return schur;
  }
  if (const auto* adjoint = ability<AdjointOf>(*op); adjoint != nullptr && !form.symmetric) {
    return adjoint_operator(schur_complement(adjoint->original(), form));
  }
  return std::make_shared<SchurFromBlocks>(op, form);
}

Scalars apply_axpby_norm2(const Operator& op, const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                          Adjoint adjoint) {
  a.require_size(x.size());
  b.require_size(x.size());
  if (const auto* fused = ability<FusedUpdate>(op)) return fused->fused_update(a, x, b, y, adjoint);
  if (a.is(1) && b.is(0)) {
    op.apply(y, x, adjoint);
    return norm2(y);
  }
  const auto product = make_fields(op.space(), x.size());
  op.apply(product, x, adjoint);
  return axpby_norm2(a, product, b, y);
}

void apply_axpby(const Operator& op, const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) {
  a.require_size(x.size());
  b.require_size(x.size());
  if (const auto* fused = ability<FusedUpdate>(op)) return fused->fused_update_without_norm(a, x, b, y, adjoint);
  const auto product = make_fields(op.space(), x.size());
  op.apply(product, x, adjoint);
  axpby(a, product, b, y);
}

Scalars apply_separate_update(const Operator& op, const SeparateUpdate& update) {
  update.a.require_size(update.z.size());
  for (const Fields& input : {update.y, update.x}) require_operands(update.z, op.space(), input, op.space());
  if (const auto* fused = ability<FusedSeparateUpdate>(op)) return fused->fused_separate_update(update);
  return unfused::separate_update(op, update);
}

Scalars unfused::separate_update(const Operator& op, const SeparateUpdate& update) {
  op.apply(update.z, update.x, update.adjoint);
  return axpby_norm2(1.0, update.y, update.a, update.z);
}

Field applied(const Operator& op, const Field& in, Adjoint adjoint) {
  Field out(op.space());
  op.apply(out, in, adjoint);
  return out;
}

void take_steps(const Operator& op, Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) {
  require_operands(x, op.space(), b, op.space());
  if (const auto* fused = ability<FusedSteps>(op)) return fused->fused_steps(x, b, weights, adjoint);
  unfused::steps(op, x, b, weights, adjoint);
}

void unfused::steps(const Operator& op, Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) {
  const auto r = make_fields(op.space(), x.size());
  for (const Complex weight : weights) {
    op.apply(r, x, adjoint);
    axpby(1.0, b, -1.0, r);
    axpby(weight, r, 1.0, x);
  }
}

void take_normal_steps(const Operator& op, Fields x, std::span<const Complex> weights) {
  require_space(x, op.space(), x.size());
  if (const auto* fused = ability<FusedNormalSteps>(op)) return fused->fused_normal_steps(x, weights);
  unfused::normal_steps(op, x, weights);
}

void unfused::normal_steps(const Operator& op, Fields x, std::span<const Complex> weights) {
  const auto between = make_fields(op.space(), x.size());
  for (const Complex weight : weights) {
    op.apply(between, x, Adjoint::no);
    apply_axpby(op, -weight, between, 1.0, x, Adjoint::yes);
  }
}

void require_operands(Fields out, const Space& out_space, Fields in, const Space& in_space) {
  if (in.empty()) throw std::invalid_argument("an empty batch of fields");
  require_space(in, in_space, in.size());
  require_space(out, out_space, in.size());
  const int part = out_space.first_part();
  for (const Field& output : out) {
    for (const Field& input : in) {
      if (output.storage(part) == input.storage(part)) throw std::invalid_argument("an output is also an input");
    }
  }
}

void require_block_operands(Fields out, Fields in, const Space& space, bool diagonal) {
  const Parity row = !out.empty() && out.space().sites == Sites::even ? Parity::even : Parity::odd;
  require_operands(out, space.with(sites_of(row)), in, space.with(sites_of(diagonal ? row : opposite(row))));
}

}  // namespace trefoil
