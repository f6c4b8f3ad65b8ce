// The twisted-clover operator, its doublet, and their even-odd forms, each spelled as passes of one kernel.
#include <nlohmann/json.hpp>
#include <numbers>

#include "kernels.hpp"
#include "trefoil/config.hpp"
#include "trefoil/gauge_field.hpp"
#include "trefoil/operator.hpp"
#include "trefoil/plugin.hpp"

namespace trefoil::twisted_clover {
namespace {

using Local = Pass::Local;

Complex boundary_phase(const Json& boundary) {
  if (boundary == "periodic" || boundary == 0) return 1;
  if (boundary == "antiperiodic" || boundary == 1 || boundary == -1) return -1;
  return std::polar(1.0, std::numbers::pi * std::fmod(boundary.get<double>(), 2));
}

/// What all precisions and forms of one operator share.
class Stored {
 public:
  Stored(const Config& config, int flavours) : gauge_(config.node<GaugeField>("gauge")) {
    parameters_.flavours = flavours;
    parameters_.kappa = config.get<double>("kappa");
    parameters_.mu = config.get<double>(flavours == 1 ? "mu" : "mubar");
    parameters_.epsilon = flavours == 1 ? 0 : config.get<double>("epsbar");
    parameters_.csw = config.get<double>("csw");
    parameters_.compress_links = config.find<int>("link_reals") != 18;
    for (int d = 0; d < dimensions; ++d) parameters_.boundary_phases[d] = boundary_phase(config.json()["boundary"][d]);
  }

  double kappa() const { return parameters_.kappa; }

  /// The space of the spinors. From now on, the data of this precision counts towards the job's memory.
  Space provide(Precision precision) {
    const Space& links = gauge_->links().space();
    Space space{links.backend, links.lattice, 12 * parameters_.flavours, precision};
    constexpr std::array makers{make_half_kernels, make_single_kernels, make_double_kernels};
    Copy& copy = copies_[static_cast<int>(precision)];
    if (!copy.kernels) copy.kernels = makers[static_cast<int>(precision)](space, parameters_);
    return space;
  }

  std::optional<Scalars> run(const Pass& pass) {
    Copy& copy = copies_[static_cast<int>(pass.out.space().precision)];
    if (copy.version != gauge_->version()) {
      copy.kernels->prepare(gauge_->links());
      copy.version = gauge_->version();
    }
    std::optional<Scalars> norms = copy.kernels->run(pass);
    if (norms) norms->sum_over(gauge_->links().lattice().communicator());
    return norms;
  }

 private:
  struct Copy {
    std::unique_ptr<Kernels> kernels;
    std::optional<std::uint64_t> version;
  };

  std::shared_ptr<const GaugeField> gauge_;
  Parameters parameters_{};
  std::array<Copy, 3> copies_;
};

class Schur final : public Operator, public PrecisionCopies, public FusedUpdate {
 public:
  Schur(std::shared_ptr<Stored> stored, Precision precision, SchurForm form)
      : stored_(std::move(stored)), space_(stored_->provide(precision).with(sites_of(form.parity))), form_(form) {}

  Space space() const override { return space_; }
  std::size_t workspace() const override { return (form_.symmetric ? 2 : 1) * space_.bytes(); }
  OperatorPtr copy_in(Precision precision) const override { return std::make_shared<Schur>(stored_, precision, form_); }

  void apply(Fields out, Fields in, Adjoint adjoint) const override { run({.out = out, .x = in, .adjoint = adjoint}); }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override {
    return *run({.out = y, .x = x, .adjoint = adjoint, .a = a, .b = b, .wants_norm = true});
  }

 private:
  /// Completes the last pass, and runs those before it.
  ///   asymmetric         A x - kappa^2 H A^-1 H x
  ///   symmetric          x - kappa^2 A^-1 H A^-1 H x
  ///   ... its adjoint    x - kappa^2 H A^-1 H A^-1 x, with the adjoints of A and H
  std::optional<Scalars> run(Pass last) const {
    const Fields x = *last.x;
    require_operands(last.out, space_, x, space_);
    const bool inverse_first = form_.symmetric && last.adjoint == Adjoint::yes;
    const auto inverted = make_fields(space_, inverse_first ? x.size() : 0);
    const auto there = make_fields(space_.with(sites_of(opposite(form_.parity))), x.size());
    if (inverse_first) stored_->run({.out = inverted, .in = x, .local = Local::inverse_on_in, .adjoint = last.adjoint});
    stored_->run({.out = there,
                  .in = inverse_first ? Fields(inverted) : x,
                  .local = Local::inverse_on_in,
                  .adjoint = last.adjoint});
    last.in = there;
    last.factor = -stored_->kappa() * stored_->kappa();
    last.local = !form_.symmetric ? Local::diagonal_on_x : inverse_first ? Local::none : Local::inverse_on_in;
    return stored_->run(last);
  }

  std::shared_ptr<Stored> stored_;
  Space space_;
  SchurForm form_;
};

class TwistedClover : public Operator, public PrecisionCopies, public EvenOddBlocks, public FusedSchur {
 public:
  explicit TwistedClover(const Config& config, int flavours = 1)
      : TwistedClover(std::make_shared<Stored>(config, flavours), Precision::double_) {}
  TwistedClover(std::shared_ptr<Stored> stored, Precision precision)
      : stored_(std::move(stored)), space_(stored_->provide(precision)) {}

  Space space() const override { return space_; }
  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<TwistedClover>(stored_, precision);
  }
  OperatorPtr fused_schur(SchurForm form) const override {
    return std::make_shared<Schur>(stored_, space_.precision, form);
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space_, in, space_);
    for (const Parity parity : {Parity::even, Parity::odd}) {
      stored_->run({.out = restrict_to(parity, out),
                    .in = restrict_to(opposite(parity), in),
                    .factor = -stored_->kappa(),
                    .x = restrict_to(parity, in),
                    .local = Local::diagonal_on_x,
                    .adjoint = adjoint});
    }
  }

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space_, true);
    stored_->run({.out = out, .x = in, .local = Local::diagonal_on_x, .adjoint = adjoint});
  }

  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space_, true);
    stored_->run({.out = out, .in = in, .local = Local::inverse_on_in, .adjoint = adjoint});
  }

  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space_, false);
    stored_->run({.out = out, .in = in, .factor = -stored_->kappa(), .adjoint = adjoint});
  }

 private:
  std::shared_ptr<Stored> stored_;
  Space space_;
};

class Doublet final : public TwistedClover {
 public:
  explicit Doublet(const Config& config) : TwistedClover(config, 2) {}
};

TREFOIL_NODE("twisted_clover", TwistedClover);
TREFOIL_NODE("twisted_clover_doublet", Doublet);

}  // namespace
}  // namespace trefoil::twisted_clover
