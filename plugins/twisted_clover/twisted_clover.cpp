// The twisted-clover operator, its doublet, and their even-odd forms, each spelled as passes of one kernel.
#include <nlohmann/json.hpp>

#include "derivative.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/boundary.hpp"
#include "trefoil/field/hop_memory.hpp"
#include "trefoil/field/stencil_plan.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/operator.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::twisted_clover {
namespace {

using Local = Pass::Local;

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
    parameters_.boundary_phases = boundary_phases(config);
    parameters_.open = gauge_->open();
    parameters_.cf = boundary_coefficient(config, "cf", *gauge_);
  }

  const Parameters& parameters() const { return parameters_; }
  const GaugeField& gauge() const { return *gauge_; }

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
    std::optional<Scalars> norms = current(pass.out.space().precision).run(pass);
    if (norms) norms->sum_over(gauge_->links().lattice().communicator());
    return norms;
  }

  Kernels& current(Precision precision) {
    const Copy& exact = copies_[static_cast<int>(Precision::double_)];
    for (const Precision needed : {Precision::double_, precision}) {
      Copy& copy = copies_[static_cast<int>(needed)];
      if (copy.version == gauge_->version()) continue;
      copy.kernels->prepare(gauge_->links(), *exact.kernels);
      copy.version = gauge_->version();
    }
    return *copies_[static_cast<int>(precision)].kernels;
  }

  Derivative& derivative() {
    return derivative_ ? *derivative_ : derivative_.emplace(gauge_->links().space(), parameters_);
  }

 private:
  struct Copy {
    std::unique_ptr<Kernels> kernels;
    std::optional<std::uint64_t> version;
  };

  std::shared_ptr<const GaugeField> gauge_;
  Parameters parameters_{};
  std::array<Copy, 3> copies_;
  std::optional<Derivative> derivative_;
};

/// One operator in one precision.
struct Matrix {
  Matrix(std::shared_ptr<Stored> data, Precision precision, std::array<double, 2> shifts = {})
      : stored(std::move(data)), space(stored->provide(precision)), rho(shifts) {}

  Matrix in(Precision precision) const { return {stored, precision, rho}; }
  double kappa() const { return stored->parameters().kappa; }

  std::optional<Scalars> run(Pass pass) const {
    pass.rho = rho[pass.out.space().first_part()];
    return stored->run(pass);
  }

  std::shared_ptr<Stored> stored;
  Space space;
  std::array<double, 2> rho;  ///< By parity.
};

class Schur final : public Operator,
                    public PrecisionCopies,
                    public FusedUpdate,
                    public FusedSeparateUpdate,
                    public FusedSteps,
                    public FusedNormalSteps,
                    public ComplementOf {
 public:
  Schur(Matrix matrix, SchurForm form)
      : matrix_(std::move(matrix)), space_(matrix_.space.with(sites_of(form.parity))), form_(form) {}

  Space space() const override { return space_; }
  std::size_t workspace() const override {
    return (form_.symmetric ? 2 : 1) * space_.bytes() + hop_halo_bytes(space_, space_.components / 2);
  }
  OperatorPtr whole() const override;
  SchurForm form() const override { return form_; }

  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<Schur>(matrix_.in(precision), form_);
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space_, in, space_);
    run({.out = out, .x = in, .adjoint = adjoint});
  }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override {
    require_operands(y, space_, x, space_);
    return *run({.out = y, .x = x, .adjoint = adjoint, .a = a, .b = b, .wants_norm = true});
  }

  void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                 Adjoint adjoint) const override {
    require_operands(y, space_, x, space_);
    run({.out = y, .x = x, .adjoint = adjoint, .a = a, .b = b});
  }

  Scalars fused_separate_update(const SeparateUpdate& update) const override {
    return *run({.out = update.z,
                 .x = update.x,
                 .adjoint = update.adjoint,
                 .a = update.a,
                 .b = 1.0,
                 .previous = update.y,
                 .wants_norm = true});
  }

  /// The last pass reads x at its own site alone, so it can work in place.
  void fused_steps(Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const override {
    for (const Complex weight : weights)
      run({.out = x, .x = x, .source = b, .source_weight = -1, .adjoint = adjoint, .a = -weight, .b = 1.0});
  }

  /// The symmetric form's last pass also does what would be the first of its adjoint.
  void fused_normal_steps(Fields x, std::span<const Complex> weights) const override {
    const auto between = make_fields(space_, x.size());
    const auto spare = make_fields(space_, form_.symmetric ? x.size() : 0);
    const auto inverted = form_.symmetric ? std::optional<Fields>(spare) : std::nullopt;
    for (const Complex weight : weights) {
      hop_twice(x, {.out = between, .x = x, .inverted = inverted});
      hop_twice(inverted.value_or(between), {.out = x, .x = between, .adjoint = Adjoint::yes, .a = -weight, .b = 1.0});
    }
  }

 private:
  std::optional<Scalars> run(const Pass& last) const {
    if (!form_.symmetric || last.adjoint == Adjoint::no) return hop_twice(*last.x, last);
    const auto inverted = make_fields(space_, last.out.size());
    matrix_.run({.out = inverted, .in = last.x, .local = Local::inverse_on_in, .adjoint = Adjoint::yes});
    return hop_twice(inverted, last);
  }

  /// Completes the last pass, and runs the one before it.
  ///   asymmetric         A x - kappa^2 H A^-1 H in,    with in = x
  ///   symmetric          x - kappa^2 A^-1 H A^-1 H in, with in = x
  ///   ... its adjoint    x - kappa^2 H A^-1 H in,      with in = A^-1 x, and the adjoints of A and H
  std::optional<Scalars> hop_twice(Fields in, Pass last) const {
    const bool inverse_first = form_.symmetric && last.adjoint == Adjoint::yes;
    const auto there = make_fields(space_.with(sites_of(opposite(form_.parity))), in.size());
    matrix_.run({.out = there, .in = in, .local = Local::inverse_on_in, .adjoint = last.adjoint});
    last.in = there;
    last.factor = -matrix_.kappa() * matrix_.kappa();
    last.local = !form_.symmetric ? Local::diagonal_on_x : inverse_first ? Local::none : Local::inverse_on_in;
    return matrix_.run(last);
  }

  Matrix matrix_;
  Space space_;
  SchurForm form_;
};

class TwistedClover : public Operator,
                      public PrecisionCopies,
                      public EvenOddBlocks,
                      public FusedSchur,
                      public HasenbuschShift,
                      public LinkDerivative,
                      public FusedElimination,
                      public HermitianForm,
                      public Stencil {
 public:
  explicit TwistedClover(const Config& config, int flavours = 1)
      : matrix_(std::make_shared<Stored>(config, flavours), Precision::double_) {}
  explicit TwistedClover(Matrix matrix) : matrix_(std::move(matrix)) {}

  Space space() const override { return matrix_.space; }
  std::size_t workspace() const override { return hop_halo_bytes(space(), space().components / 2); }
  OperatorPtr fused_schur(SchurForm form) const override { return std::make_shared<Schur>(matrix_, form); }

  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<TwistedClover>(matrix_.in(precision));
  }

  OperatorPtr with_rho(Parity parity, double rho) const override {
    Matrix shifted = matrix_;
    shifted.rho[static_cast<int>(parity)] += rho;
    return std::make_shared<TwistedClover>(shifted);
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space(), in, space());
    for (const Parity parity : {Parity::even, Parity::odd}) apply_row(restrict_to(parity, out), 1.0, in, adjoint);
  }

  void apply_row(Fields out, const Coefficient& a, Fields whole, Adjoint adjoint) const override {
    const Parity p = out.space().sites == Sites::even ? Parity::even : Parity::odd;
    matrix_.run({.out = out,
                 .in = restrict_to(opposite(p), whole),
                 .factor = -matrix_.kappa(),
                 .x = restrict_to(p, whole),
                 .local = Local::diagonal_on_x,
                 .adjoint = adjoint,
                 .a = a});
  }

  void eliminate(Fields whole, Parity p, Adjoint adjoint) const override {
    matrix_.run({.out = restrict_to(opposite(p), whole),
                 .in = restrict_to(p, whole),
                 .factor = matrix_.kappa(),
                 .local = Local::inverse_on_in,
                 .adjoint = adjoint});
  }

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space(), true);
    matrix_.run({.out = out, .x = in, .local = Local::diagonal_on_x, .adjoint = adjoint});
  }

  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space(), true);
    matrix_.run({.out = out, .in = in, .local = Local::inverse_on_in, .adjoint = adjoint});
  }

  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space(), false);
    matrix_.run({.out = out, .in = in, .factor = -matrix_.kappa(), .adjoint = adjoint});
  }

  void hop(Fields out, Fields in, int direction, int step) const override {
    require_operands(out, space(), in, space());
    for (const Parity parity : {Parity::even, Parity::odd}) {
      matrix_.run({.out = restrict_to(parity, out),
                   .in = restrict_to(opposite(parity), in),
                   .factor = -matrix_.kappa(),
                   .only_face = face_of(direction, step)});
    }
  }

  Chirality chirality() const override { return {6}; }

  double twist() const override {
    const Parameters& p = matrix_.stored->parameters();
    return p.flavours == 1 ? 2 * p.kappa * p.mu : 0;
  }

  Origin origin() const override {
    const Parameters& p = matrix_.stored->parameters();
    const GaugeField& gauge = matrix_.stored->gauge();
    Origin made{&gauge,
                gauge.version(),
                "twisted_clover",
                {p.kappa},
                {p.mu, p.epsilon, p.csw, p.cf, matrix_.rho[0], matrix_.rho[1]}};
    for (const Complex phase : p.boundary_phases) made.hops.push_back(std::arg(phase));
    return made;
  }

  const GaugeField& gauge() const override { return matrix_.stored->gauge(); }

  void add_derivative(const Field& force, Fields left, Fields right,
                      const std::optional<TraceLog>& trace_log) const override {
    require_space(force, gauge().links().space(), 1);
    require_space(left, space().with(Precision::double_), right.size());
    require_space(right, space().with(Precision::double_), left.size());
    const TraceLog log = trace_log.value_or(TraceLog{Parity::even, 0});
    derivative().add(force, gauge().links(), left, right, local_blocks(log.parity), log.weight);
  }

  double log_determinant(Parity parity) const override { return derivative().log_determinant(local_blocks(parity)); }
  std::size_t derivative_workspace(std::size_t pairs) const override { return derivative().workspace(pairs); }

  std::optional<SpinMatrix> hermitian_factor() const override {
    const int flavours = matrix_.stored->parameters().flavours;
    const bool twisted = flavours == 1 && (twist() != 0 || matrix_.rho != std::array<double, 2>{});
    return twisted ? std::nullopt : std::optional(gamma5_tau1(flavours));
  }

 private:
  Derivative& derivative() const { return matrix_.stored->derivative(); }

  LocalBlocks local_blocks(Parity parity) const {
    const int part = static_cast<int>(parity);
    return {parity, matrix_.rho[part], matrix_.stored->current(Precision::double_).clover_blocks(part)};
  }

  Matrix matrix_;
};

OperatorPtr Schur::whole() const { return std::make_shared<TwistedClover>(matrix_); }

/// The operator as a job names it.
class TwistedCloverNode : public TwistedClover, public Defined, public Parametrised {
 public:
  explicit TwistedCloverNode(const Config& config, int flavours = 1)
      : TwistedClover(config, flavours), config_(config) {}

  Json definition() const override {
    return defining_keys(config_, {"link_reals", config_.find<double>("cf") == 1 ? "cf" : ""});
  }
  DiracParameters dirac_parameters() const override { return stated_parameters(config_); }

 private:
  Config config_;
};

class Doublet final : public TwistedCloverNode {
 public:
  explicit Doublet(const Config& config) : TwistedCloverNode(config, 2) {}
};

TREFOIL_NODE("twisted_clover", TwistedCloverNode);
TREFOIL_NODE("twisted_clover_doublet", Doublet);

}  // namespace
}  // namespace trefoil::twisted_clover
