// The half of sdk/formula.hpp that needs no kernels: an operator with all the usual abilities, made of passes.
#pragma once

#include <functional>
#include <optional>

#include "trefoil/core/config.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil {

/// out = [A x, or A^-1 x] + [H in] on the sites of one parity, or the same with the adjoints.
struct FormulaPass {
  Fields out;
  std::optional<Fields> x = std::nullopt;
  std::optional<Fields> in = std::nullopt;  ///< On the other parity.
  Adjoint adjoint = Adjoint::no;
  bool inverts = false;
  int only_face = -1;  ///< Unless it is negative, H has this one term.
};

/// The links in one precision, and the kernel that reads them.
class FormulaKernels : public Component {
 public:
  virtual void prepare(const Field& links, const std::array<Complex, 4>& boundary_phases) = 0;
  virtual void run(const FormulaPass& pass) = 0;
};

class FormulaOperator : public Operator, public PrecisionCopies, public EvenOddBlocks, public Stencil {
 public:
  struct Traits {
    int components;
    Chirality chirality;
    bool positive;
    std::function<std::unique_ptr<FormulaKernels>(const Space&)> make_kernels;
    double twist = 0;                          ///< As in Stencil.
    std::vector<std::string> local_keys = {};  ///< The node's keys that do not enter its hops.
  };

  /// Reads the keys `gauge` and `boundary`.
  FormulaOperator(const Config& config, Traits traits);

  Space space() const override { return space_; }
  bool positive() const override;
  OperatorPtr copy_in(Precision precision) const override;
  void apply(Fields out, Fields in, Adjoint adjoint) const override;

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override;
  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override;
  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override;

  void hop(Fields out, Fields in, int direction, int step) const override;
  Chirality chirality() const override;
  Origin origin() const override;
  double twist() const override;

 private:
  struct Shared;

  FormulaOperator(std::shared_ptr<Shared> shared, Precision precision);
  void run(const FormulaPass& pass) const;

  std::shared_ptr<Shared> shared_;
  Space space_;
};

}  // namespace trefoil
