// An operator and a force term that wrap sound ones, and break them in one stated way.
#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::test {
namespace {

constexpr double slightly_more = 1 + 1e-5;

/// What a fault that shows only in some places multiplies all results by.
double common_factor(const std::string& fault, const Space& space) {
  const bool wrong =
      (fault == "backend" && space.backend->name() == "reference") || (fault == "halo" && space.lattice->has_halos());
  return fault == "precision" && space.precision == Precision::half ? 1.01 : wrong ? slightly_more : 1;
}

class BrokenOperator final : public Operator, public PrecisionCopies, public EvenOddBlocks, public Stencil {
 public:
  explicit BrokenOperator(const Config& config)
      : BrokenOperator(config.node<Operator>("operator"), config.get<std::string>("fault")) {
    if (fault_ == "constructor") throw std::logic_error("a planted exception");
  }
  BrokenOperator(OperatorPtr sound, std::string fault) : sound_(std::move(sound)), fault_(std::move(fault)) {}

  Space space() const override { return sound_->space(); }
  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<BrokenOperator>(in_precision(sound_, precision), fault_);
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    sound_->apply(out, in, fault_ == "adjoint" ? Adjoint::no : adjoint);
    if (fault_ == "nonlinear") scale(out, 1 + 1e-7 * norm(in.front()));
    if (fault_ == "batch" && out.size() > 16) scale(out.back(), slightly_more);
    scale(out, 1);
  }

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    blocks().diagonal(out, in, adjoint);
    scale(out, 1);
  }

  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    blocks().diagonal_inverse(out, in, adjoint);
    scale(out, (fault_ == "inverse" ? slightly_more : 1) / std::pow(common_factor(fault_, space()), 2));
  }

  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    blocks().off_diagonal(out, in, adjoint);
    scale(out, fault_ == "block" ? slightly_more : 1);
  }

  void hop(Fields out, Fields in, int direction, int step) const override {
    stencil().hop(out, in, direction, fault_ == "direction" ? -step : step);
    scale(out, fault_ == "hop" ? slightly_more : 1);
  }

  Chirality chirality() const override { return fault_ == "chirality" ? Chirality{3} : stencil().chirality(); }
  Origin origin() const override { return fault_ == "origin" ? Origin{} : stencil().origin(); }

 private:
  const EvenOddBlocks& blocks() const { return *ability<EvenOddBlocks>(*sound_); }
  const Stencil& stencil() const { return *ability<Stencil>(*sound_); }
  void scale(Fields x, double factor) const { axpby(factor * common_factor(fault_, space()), x, 0.0, x); }

  OperatorPtr sound_;
  std::string fault_;
};

/// The identity times a sum of entries of the links: linear and Hermitian, but not covariant.
class LinkWeight final : public Operator {
 public:
  explicit LinkWeight(const Config& config) : gauge_(config.node<GaugeField>("gauge")) {}

  Space space() const override { return {gauge_->links().space().backend, gauge_->links().space().lattice, 3}; }

  void apply(Fields out, Fields in, Adjoint /*adjoint*/) const override {
    const Field fixed(gauge_->links().space());
    fill_gaussian(fixed, RandomStream(0, "planted"));
    axpby(dot(fixed, gauge_->links()).read_real().front(), in, 0.0, out);
  }

 private:
  std::shared_ptr<const GaugeField> gauge_;
};

class BrokenTerm final : public ForceTerm {
 public:
  explicit BrokenTerm(const Config& config)
      : sound_(config.node<ForceTerm>("term")), fault_(config.get<std::string>("fault")) {}

  double refresh(const GaugeField& gauge, const RandomStream& /*stream*/) override {
    return action(gauge) + (fault_ == "refresh" ? 1 : 0);
  }
  double action(const GaugeField& gauge) override {
    return common_factor(fault_, gauge.links().space()) * sound_->action(gauge);
  }
  std::size_t workspace(const GaugeField& gauge) const override { return sound_->workspace(gauge); }
  bool serves(const GaugeField& gauge) const override { return fault_ != "thin" || &gauge == &root_of(gauge); }

  void add_force(const Field& force, const GaugeField& gauge, double weight) override {
    if (fault_ == "overwrite") set_zero(force);
    sound_->add_force(force, gauge, weight * common_factor(fault_, force.space()) * (fault_ == "force" ? 1.001 : 1));
  }

 private:
  std::shared_ptr<ForceTerm> sound_;
  std::string fault_;
};

TREFOIL_NODE("broken_operator", BrokenOperator);
TREFOIL_NODE("link_weight", LinkWeight);
TREFOIL_NODE("broken_term", BrokenTerm);

}  // namespace
}  // namespace trefoil::test
