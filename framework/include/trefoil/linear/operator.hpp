// Linear operators, and the further abilities that one may have. A consumer asks for an ability with `ability<T>(op)`.
#pragma once

#include <memory>

#include "trefoil/core/component.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/scalars.hpp"

namespace trefoil {

/// A node of kind "operator": a linear map of a space into itself.
class Operator : public Node {
 public:
  virtual Space space() const = 0;

  /// out[i] = A in[i], or A^dagger in[i]. No output may share storage with an input.
  virtual void apply(Fields out, Fields in, Adjoint adjoint = Adjoint::no) const = 0;

  /// Whether A is Hermitian and has no negative eigenvalue, by construction.
  virtual bool positive() const { return false; }

  /// The temporary memory of `apply`, per field of the batch.
  virtual std::size_t workspace() const { return 0; }
};

using OperatorPtr = std::shared_ptr<const Operator>;

/// Null if the operator lacks the ability.
template <class Ability>
const Ability* ability(const Operator& op) {
  return dynamic_cast<const Ability*>(&op);
}

/// The same operator on fields of another precision. The copy follows changes of the links.
class PrecisionCopies {
 public:
  /// Null if there is none.
  virtual OperatorPtr copy_in(Precision precision) const = 0;

 protected:
  ~PrecisionCopies() = default;
};

/// The blocks of M = [M_ee M_eo; M_oe M_oo], whose diagonal blocks are site-local. Fields have one parity, and that of
/// `out` picks the row. With Adjoint::yes they are the blocks of M^dagger.
class EvenOddBlocks {
 public:
  virtual void diagonal(Fields out, Fields in, Adjoint adjoint) const = 0;
  virtual void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const = 0;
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
  /// Null if there is none of this form.
  virtual OperatorPtr fused_schur(SchurForm form) const = 0;

 protected:
  ~FusedSchur() = default;
};

/// The operator is a Schur complement.
class ComplementOf {
 public:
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
  virtual Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                               Adjoint adjoint) const = 0;

  virtual void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                         Adjoint adjoint) const {
    fused_update(a, x, b, y, adjoint);
  }

 protected:
  ~FusedUpdate() = default;
};

/// z = y + a (A x + shift v), with A^dagger if `adjoint` says so. With A = B^dagger and x = B v, it is the step of a
/// residual in CG on B^dagger B + shift. z shares storage with none of the others.
struct ShiftedUpdate {
  Fields z, y;
  Coefficient a;
  Fields x;
  double shift;
  Fields v;
  Adjoint adjoint = Adjoint::no;
};

/// `apply_shifted_update` without passes of its own over the fields.
class FusedShiftedUpdate {
 public:
  virtual Scalars fused_shifted_update(const ShiftedUpdate& update) const = 0;

 protected:
  ~FusedShiftedUpdate() = default;
};

/// `take_steps` without passes of its own over the fields.
class FusedSteps {
 public:
  virtual void fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const = 0;

 protected:
  ~FusedSteps() = default;
};

/// `take_normal_steps` in fewer passes than A and its adjoint take by themselves.
class FusedNormalSteps {
 public:
  virtual void fused_normal_steps(Fields x, std::span<const Complex> weights) const = 0;

 protected:
  ~FusedNormalSteps() = default;
};

/// The operator is B^dagger B.
class Factored {
 public:
  virtual OperatorPtr factor() const = 0;

 protected:
  ~Factored() = default;
};

/// `op` itself if it has that precision, else its copy, else null.
OperatorPtr in_precision(const OperatorPtr& op, Precision precision);

/// The Schur complement, fused if the operator can; null if it has no even-odd blocks.
OperatorPtr schur_complement(const OperatorPtr& op, SchurForm form);

/// A^dagger, with A's precisions and even-odd blocks.
OperatorPtr adjoint_operator(const OperatorPtr& op);

/// y = a A x + b y, returning |y|^2; fused if the operator can. If b is the constant 0, y is not read.
Scalars apply_axpby_norm2(const Operator& op, const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                          Adjoint adjoint = Adjoint::no);

/// The same without the norm, and so without a sum over ranks.
void apply_axpby(const Operator& op, const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                 Adjoint adjoint = Adjoint::no);

/// Returns |z|^2; fused if the operator can.
Scalars apply_shifted_update(const Operator& op, const ShiftedUpdate& update);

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
