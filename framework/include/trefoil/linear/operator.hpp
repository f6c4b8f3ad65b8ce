// Linear operators, and the further abilities that one may have. A consumer asks for an ability with `ability<T>(op)`.
//
// An operator implements `space` and `apply`, and derives from each ability that it offers. These rules hold for every
// call that takes fields:
//
//   - A batch is not empty, and all batches of a call have the same size. Field i of one meets field i of the others.
//   - Fields have the operator's space, precision included; the even-odd blocks take one parity of it.
//   - The call is collective: all ranks make it, in the same order.
//   - It may return when its work is queued on the backend. Later calls on that backend see the result.
//   - Scalars that it returns have one value per field, and are already summed over ranks.
//
// The abilities named Fused only save time. Consumers call the free functions at the end of this header, which use an
// ability if it is there, and otherwise compute the same result, up to rounding, from `apply`.
#pragma once

#include <memory>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/scalars.hpp"

namespace trefoil {

/// A node of kind "operator": a linear map of a space into itself.
class Operator : public Node {
 public:
  /// Of both `in` and `out`. It is known from construction on, and never changes.
  virtual Space space() const = 0;

  /// out[i] = A in[i], or A^dagger in[i]. It overwrites `out` without reading it, and leaves `in` alone. No output may
  /// share storage with an input; `require_operands` checks that. An operator on a gauge field uses its current links.
  virtual void apply(Fields out, Fields in, Adjoint adjoint = Adjoint::no) const = 0;

  /// Whether A is Hermitian and has no negative eigenvalue, by construction. CG then works on A, and not on A^dagger A.
  virtual bool positive() const { return false; }

  /// The bytes of temporary memory that `apply` takes on this rank, per field of the batch. It enters the prediction of
  /// a job's memory.
  virtual std::size_t workspace() const { return 0; }
};

using OperatorPtr = std::shared_ptr<const Operator>;

/// Null if the operator lacks the ability. The pointer is valid as long as the operator is.
template <class Ability>
const Ability* ability(const Operator& op) {
  return dynamic_cast<const Ability*>(&op);
}

/// The same operator on fields of another precision. The copy follows changes of the links.
class PrecisionCopies {
 public:
  /// Null if there is none. The copy's space differs only in its precision.
  virtual OperatorPtr copy_in(Precision precision) const = 0;

 protected:
  ~PrecisionCopies() = default;
};

/// The blocks of M = [M_ee M_eo; M_oe M_oo], whose diagonal blocks are site-local. Fields have one parity, and that of
/// `out` picks the row. With Adjoint::yes they are the blocks of M^dagger.
class EvenOddBlocks {
 public:
  /// out = M_pp in, where both have the parity p.
  virtual void diagonal(Fields out, Fields in, Adjoint adjoint) const = 0;
  /// out = M_pp^-1 in
  virtual void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const = 0;
  /// out = M_pq in, where `in` has the other parity q.
  virtual void off_diagonal(Fields out, Fields in, Adjoint adjoint) const = 0;

 protected:
  ~EvenOddBlocks() = default;
};

/// On parity p, with q the other one:
///   asymmetric  M_pp - M_pq M_qq^-1 M_qp
///   symmetric   1 - M_pp^-1 M_pq M_qq^-1 M_qp
struct SchurForm {
  Parity parity = Parity::odd;
  bool symmetric = false;
};

/// A Schur complement that is faster than the product of the blocks.
class FusedSchur {
 public:
  /// An operator on the sites of `form.parity`. If it is null, `schur_complement` builds one from the blocks.
  virtual OperatorPtr fused_schur(SchurForm form) const = 0;

 protected:
  ~FusedSchur() = default;
};

/// The operator is a Schur complement.
class ComplementOf {
 public:
  /// The operator on all sites, whose complement this is.
  virtual OperatorPtr whole() const = 0;
  virtual SchurForm form() const = 0;

 protected:
  ~ComplementOf() = default;
};

/// The operator is the adjoint of another.
class AdjointOf {
 public:
  virtual OperatorPtr original() const = 0;

 protected:
  ~AdjointOf() = default;
};

/// The operator is another one plus a small term. A preconditioner that cannot take it may work on that one.
class CloseTo {
 public:
  virtual OperatorPtr unperturbed() const = 0;
  /// The norm of the term.
  virtual double distance() const = 0;

 protected:
  ~CloseTo() = default;
};

/// Hasenbusch's shift. It is no second twisted mass, since it leaves the other parity alone.
class HasenbuschShift {
 public:
  /// M + i rho gamma_5 on the sites of one parity, with all the abilities of M. Its asymmetric Schur complement on that
  /// parity is M's plus i rho gamma_5.
  virtual OperatorPtr with_rho(Parity parity, double rho) const = 0;

 protected:
  ~HasenbuschShift() = default;
};

/// `apply_axpby_norm2` and `apply_axpby` without a pass of their own over the fields.
class FusedUpdate {
 public:
  /// y = a A x + b y, returning |y|^2. If b is the constant 0, y is not read, and may hold anything.
  virtual Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                               Adjoint adjoint) const = 0;

  /// Override it to save the sum over ranks.
  virtual void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                         Adjoint adjoint) const {
    fused_update(a, x, b, y, adjoint);
  }

 protected:
  ~FusedUpdate() = default;
};

/// z = y + a A x, with A^dagger if `adjoint` says so. It is the step of a residual in a solver that keeps the old one,
/// so z shares storage with neither y nor x.
struct SeparateUpdate {
  Fields z, y;
  Coefficient a;
  Fields x;
  Adjoint adjoint = Adjoint::no;
};

/// `apply_separate_update` without passes of its own over the fields.
class FusedSeparateUpdate {
 public:
  /// z = y + a A x, returning |z|^2.
  virtual Scalars fused_separate_update(const SeparateUpdate& update) const = 0;

 protected:
  ~FusedSeparateUpdate() = default;
};

/// `take_steps` without passes of its own over the fields.
class FusedSteps {
 public:
  /// x += w (b - A x) for each weight w in turn. The weights are the same for all fields, and b is left alone.
  virtual void fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const = 0;

 protected:
  ~FusedSteps() = default;
};

/// `take_normal_steps` in fewer passes than A and its adjoint take by themselves.
class FusedNormalSteps {
 public:
  /// x -= w A^dagger A x for each weight w in turn.
  virtual void fused_normal_steps(Fields x, std::span<const Complex> weights) const = 0;

 protected:
  ~FusedNormalSteps() = default;
};

/// The operator is B^dagger B.
class Factored {
 public:
  /// B, on the same space. With it, CG gets p^dagger B^dagger B p as |B p|^2.
  virtual OperatorPtr factor() const = 0;

 protected:
  ~Factored() = default;
};

/// `op` itself if it has that precision, else its copy, else null.
OperatorPtr in_precision(const OperatorPtr& op, Precision precision);

/// The Schur complement, fused if the operator can; null if it has no even-odd blocks.
OperatorPtr schur_complement(const OperatorPtr& op, SchurForm form);

/// A^dagger, with A's precisions, even-odd blocks, derivative and fused updates.
OperatorPtr adjoint_operator(const OperatorPtr& op);

/// y = a A x + b y, returning |y|^2; fused if the operator can. If b is the constant 0, y is not read.
Scalars apply_axpby_norm2(const Operator& op, const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                          Adjoint adjoint = Adjoint::no);

/// The same without the norm, and so without a sum over ranks.
void apply_axpby(const Operator& op, const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                 Adjoint adjoint = Adjoint::no);

/// Returns |z|^2; fused if the operator can.
Scalars apply_separate_update(const Operator& op, const SeparateUpdate& update);

/// x += w (b - A x) for each weight w in turn; fused if the operator can.
void take_steps(const Operator& op, Fields x, Fields b, std::span<const Complex> weights,
                Adjoint adjoint = Adjoint::no);

/// x -= w A^dagger A x for each weight w in turn; fused if the operator can.
void take_normal_steps(const Operator& op, Fields x, std::span<const Complex> weights);

/// A in, as a new field.
Field applied(const Operator& op, const Field& in, Adjoint adjoint = Adjoint::no);

/// Throws std::invalid_argument unless the batches have equal sizes, the given spaces, and separate storage.
void require_operands(Fields out, const Space& out_space, Fields in, const Space& in_space);

/// The same for a diagonal or off-diagonal block of an operator on `space`.
void require_block_operands(Fields out, Fields in, const Space& space, bool diagonal);

}  // namespace trefoil
