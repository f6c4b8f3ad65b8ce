// The Schwarz alternating procedure. The lattice is cut into blocks, coloured like a chessboard, and P keeps one
// colour. An iteration visits the colours in turn: it solves P A P e = P r roughly, and adds e to x.
// Since P is a mask, A can be any operator.
#include <nlohmann/json.hpp>
#include <utility>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

/// P A P, for fields that are zero on the other colour.
class Masked : public Operator, public PrecisionCopies {
 public:
  Masked(OperatorPtr op, const Coordinate& block, Parity colour) : op_(std::move(op)), block_(block), colour_(colour) {}

  Space space() const override { return op_->space(); }
  bool positive() const override { return op_->positive(); }
  std::size_t workspace() const override { return op_->workspace(); }
  OperatorPtr copy_in(Precision precision) const override;

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    op_->apply(out, in, adjoint);
    keep_blocks(out, block_, colour_);
  }

 protected:
  OperatorPtr op_;
  Coordinate block_;
  Parity colour_;
};

/// Lets `even_odd` solve the blocks. The diagonal is site-local, and needs no mask.
class MaskedEvenOdd final : public Masked, public EvenOddBlocks {
 public:
  using Masked::Masked;

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override { whole().diagonal(out, in, adjoint); }
  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    whole().diagonal_inverse(out, in, adjoint);
  }
  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    whole().off_diagonal(out, in, adjoint);
    keep_blocks(out, block_, colour_);
  }

 private:
  const EvenOddBlocks& whole() const { return *ability<EvenOddBlocks>(*op_); }
};

OperatorPtr masked(const OperatorPtr& op, const Coordinate& block, Parity colour) {
  if (ability<EvenOddBlocks>(*op) != nullptr) return std::make_shared<MaskedEvenOdd>(op, block, colour);
  return std::make_shared<Masked>(op, block, colour);
}

OperatorPtr Masked::copy_in(Precision precision) const {
  const OperatorPtr copy = in_precision(op_, precision);
  return copy ? masked(copy, block_, colour_) : nullptr;
}

/// P A P vanishes on the other colour, so its lowest modes say nothing about the blocks.
void refuse_nested_eigensolvers(const Config& config) {
  const Json& schema = *config.context().registry().schema(config.get<std::string>("type"));
  for (const auto& property : schema.at("properties").items()) {
    const std::string kind = config.has(property.key()) ? property.value().value("node", "") : "";
    if (kind == "solver") refuse_nested_eigensolvers(config.of(property.key()));
    if (kind == "eigensolver") {
      config.fail(property.key(),
                  "an eigensolver cannot serve the blocks of sap, whose operator is zero outside them; deflate around "
                  "the sap instead");
    }
  }
}

class Sap final : public Iterative {
 public:
  explicit Sap(const Binding& binding)
      : Iterative(binding, {.temporary = 3, .bounded_limit = 2}),
        block_(binding.config.get<Coordinate>("block")),
        symmetric_(binding.config.get<bool>("symmetric")) {
    require_fit();
    refuse_nested_eigensolvers(binding.config);
    bind_preconditioner(masked(binding.inner, block_, Parity::even));
  }

  bool linear() const override { return stays_linear(); }
  bool hermitian() const override { return symmetric_ && stays_hermitian(); }

 private:
  void require_fit() const {
    const Coordinate extents = space().lattice->global();
    for (int d = 0; d < dimensions; ++d) {
      if (extents[d] % block_[d] == 0) continue;
      std::vector<std::string> divisors;
      for (int size = 1; size <= extents[d]; ++size) {
        if (extents[d] % size == 0) divisors.push_back(std::to_string(size));
      }
      binding().config.fail("block", text("{} does not divide the {} extent {}; use {}", block_[d], axis_names[d],
                                          extents[d], join(divisors)));
    }
  }

  /// The second colour is bound when it is first needed, since nested saps would double the bindings at each level.
  void iterate(const Batch& batch) override {
    if (!std::exchange(both_bound_, true)) bind_preconditioner(masked(binding().inner, block_, Parity::odd));
    visit(batch, Parity::even);
    const Scalars rr = visit(batch, Parity::odd);
    record(batch, symmetric_ ? visit(batch, Parity::even) : rr);
  }

  /// Returns the new |r|^2.
  Scalars visit(const Batch& batch, Parity colour) const {
    const auto r = gather(batch, &Source::r);
    const auto local = make_fields(space(), batch.size());
    copy(local, r);
    keep_blocks(local, block_, colour);
    const auto e = precondition(local, static_cast<std::size_t>(colour));
    axpby(1.0, e, 1.0, gather(batch, &Source::dx));
    return apply_update(-1.0, e, 1.0, r);
  }

  Coordinate block_;
  bool symmetric_;
  bool both_bound_ = false;
};

using SapNode = SolverNode<Sap>;
TREFOIL_NODE("sap", SapNode);

}  // namespace
}  // namespace trefoil::krylov
