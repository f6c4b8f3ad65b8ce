// The Moebius operator D = A - H B / 2, with the A and B of mixings.hpp, and its Schur complements
//
//   asymmetric   A - H B A^-1 H B / 4
//   symmetric    1 - A^-1 H B A^-1 H B / 4
#include <nlohmann/json.hpp>

#include "kernels.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/backend.hpp"
#include "trefoil/field/boundary.hpp"
#include "trefoil/field/hop_memory.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/physical_fields.hpp"

namespace trefoil::moebius {
namespace {

/// What all precisions and forms of one operator share.
class Stored {
 public:
  explicit Stored(const Config& config)
      : gauge(config.node<GaugeField>("gauge")),
        mixings(Mixings::of(config)),
        phases(boundary_phases(config)),
        slices(config.get<int>("ls")),
        mass(config.get<double>("mass")),
        hop_force(gauge->link_space()) {}

  /// The space of the fields. From now on, the links of this precision count towards the job's memory.
  Space provide(Precision precision) {
    Space space{gauge->link_space().backend, gauge->link_space().lattice, 12 * slices, precision};
    Copy& copy = copies_[static_cast<int>(precision)];
    if (!copy.kernels) copy.kernels = make_kernels(space);
    return space;
  }

  Kernels& current(Precision precision) {
    Copy& copy = copies_[static_cast<int>(precision)];
    if (copy.version != gauge->version()) copy.kernels->prepare(gauge->links(), phases);
    copy.version = gauge->version();
    return *copy.kernels;
  }

  std::optional<Scalars> run(const Pass& pass) {
    std::optional<Scalars> norms = current(pass.out.space().precision).run(pass);
    if (norms) norms->sum_over(gauge->link_space().lattice->communicator());
    return norms;
  }

  const std::shared_ptr<const GaugeField> gauge;
  const Mixings mixings;
  const std::array<Complex, 4> phases;
  const int slices;
  const double mass;
  HopForce hop_force;

 private:
  struct Copy {
    std::unique_ptr<Kernels> kernels;
    std::optional<std::uint64_t> version;
  };

  std::array<Copy, 3> copies_;
};

class Schur final : public Operator,
                    public PrecisionCopies,
                    public FusedUpdate,
                    public FusedSeparateUpdate,
                    public ComplementOf {
 public:
  Schur(std::shared_ptr<Stored> stored, Precision precision, SchurForm form)
      : stored_(std::move(stored)), space_(stored_->provide(precision).with(sites_of(form.parity))), form_(form) {}

  Space space() const override { return space_; }
  std::size_t workspace() const override {
    return (space_.backend->uses_host_memory() ? 2 : 3) * space_.bytes() +
           hop_halo_bytes(space_, space_.components / 2);
  }
  OperatorPtr whole() const override;
  SchurForm form() const override { return form_; }
  OperatorPtr copy_in(Precision precision) const override { return std::make_shared<Schur>(stored_, precision, form_); }

  void apply(Fields out, Fields in, Adjoint adjoint) const override { run({.out = out, .x = in, .adjoint = adjoint}); }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y, Adjoint adjoint) const override {
    return *run({.out = y, .x = x, .adjoint = adjoint, .a = a, .b = b, .wants_norm = true});
  }

  void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                 Adjoint adjoint) const override {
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

 private:
  /// Completes the second hop's pass, and runs the first before it. The adjoint has the factors in the other order.
  std::optional<Scalars> run(Pass last) const {
    require_operands(last.out, space_, *last.x, space_);
    const Mixings::Blocks& blocks = stored_->mixings[last.adjoint];
    const Mixing* right = &blocks.b;
    const Mixing* left = form_.symmetric ? &blocks.a_inverse : nullptr;
    if (last.adjoint == Adjoint::yes) std::swap(left, right);
    const auto there = make_fields(space_.with(sites_of(opposite(form_.parity))), last.out.size());
    stored_->run({.out = there, .in = last.x, .before = right, .after = &blocks.b_a_inverse, .adjoint = last.adjoint});
    last.in = there;
    last.factor = -0.25;
    last.after = left;
    last.on_x = form_.symmetric ? &stored_->mixings.one : &blocks.a;
    return stored_->run(last);
  }

  std::shared_ptr<Stored> stored_;
  Space space_;
  SchurForm form_;
};

class Moebius : public Operator,
                public PrecisionCopies,
                public EvenOddBlocks,
                public FusedSchur,
                public LinkDerivative,
                public PhysicalFields,
                public FifthDimension {
 public:
  Moebius(std::shared_ptr<Stored> stored, Precision precision)
      : stored_(std::move(stored)), space_(stored_->provide(precision)) {}

  Space space() const override { return space_; }
  std::size_t workspace() const override { return space_.bytes() / 2 + hop_halo_bytes(space_, space_.components / 2); }
  OperatorPtr fused_schur(SchurForm form) const override {
    return std::make_shared<Schur>(stored_, space_.precision, form);
  }
  OperatorPtr copy_in(Precision precision) const override { return std::make_shared<Moebius>(stored_, precision); }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space_, in, space_);
    for (const Parity p : {Parity::even, Parity::odd}) {
      run_row({.out = restrict_to(p, out),
               .in = restrict_to(opposite(p), in),
               .x = restrict_to(p, in),
               .on_x = &mixings()[adjoint].a,
               .adjoint = adjoint});
    }
  }

  void diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space_, true);
    stored_->run({.out = out, .x = in, .on_x = &mixings()[adjoint].a});
  }

  void diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space_, true);
    stored_->run({.out = out, .x = in, .on_x = &mixings()[adjoint].a_inverse});
  }

  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space_, false);
    run_row({.out = out, .in = in, .adjoint = adjoint});
  }

  const GaugeField& gauge() const override { return *stored_->gauge; }
  double log_determinant(Parity /*parity*/) const override { return 0; }

  std::size_t derivative_workspace(std::size_t pairs) const override {
    const Space exact = space_.with(Precision::double_);
    return pairs * (exact.bytes() + 2 * ShellPlan::bytes(exact, Reach::ahead));
  }

  void add_derivative(const Field& force, Fields left, Fields right,
                      const std::optional<TraceLog>& /*trace_log*/) const override {
    const Space exact = space_.with(Precision::double_);
    require_space(force, gauge().link_space(), 1);
    require_space(left, exact, right.size());
    require_space(right, exact, left.size());
    if (left.empty()) return;
    const auto mixed = make_fields(exact, right.size());
    for (const Parity p : {Parity::even, Parity::odd}) {
      stored_->run({.out = restrict_to(p, mixed), .x = restrict_to(p, right), .on_x = &mixings()[Adjoint::no].b});
    }
    stored_->hop_force.add(force, gauge().links(), left, mixed, stored_->phases);
  }

  int slices() const override { return stored_->slices; }
  bool is_pauli_villars() const override { return stored_->mass == 1; }
  Space physical_space() const override { return {space_.backend, space_.lattice, 12, space_.precision}; }
  std::size_t mapping_workspace() const override { return space_.bytes() + workspace(); }

  /// b_0 = (1 - c5 D_W) P_+ eta, and b_{Ls-1} = (1 - c5 D_W) P_- eta.
  void import_source(const Field& b, const Field& eta) const override {
    require_operands(b, space_, eta, physical_space());
    const Field walls(space_);
    stored_->current(space_.precision).move_walls(walls, {0, slices() - 1}, eta, {0, 0});
    for (const Parity p : {Parity::even, Parity::odd}) {
      stored_->run({.out = b[p],
                    .in = walls[opposite(p)],
                    .after = &mixings().source_hops,
                    .x = walls[p],
                    .on_x = &mixings().source_diagonal});
    }
  }

  void export_solution(const Field& psi, const Field& x) const override { export_walls(psi, x, {slices() - 1, 0}); }
  void export_midpoint(const Field& psi, const Field& x) const override {
    export_walls(psi, x, {slices() / 2 - 1, slices() / 2});
  }

 private:
  const Mixings& mixings() const { return stored_->mixings; }

  /// Gives a pass the hop -H B / 2, or its adjoint.
  void run_row(Pass pass) const {
    pass.factor = -0.5;
    (pass.adjoint == Adjoint::no ? pass.before : pass.after) = &mixings()[pass.adjoint].b;
    stored_->run(pass);
  }

  void export_walls(const Field& psi, const Field& x, Walls walls) const {
    require_operands(psi, physical_space(), x, space_);
    stored_->current(space_.precision).move_walls(psi, {0, 0}, x, walls);
  }

  std::shared_ptr<Stored> stored_;
  Space space_;
};

OperatorPtr Schur::whole() const { return std::make_shared<Moebius>(stored_, space_.precision); }

/// The operator as a job names it.
class MoebiusNode final : public Moebius, public Defined, public Parametrised {
 public:
  explicit MoebiusNode(const Config& config)
      : Moebius(std::make_shared<Stored>(config), Precision::double_), config_(config) {}

  Json definition() const override { return defining_keys(config_); }
  DiracParameters dirac_parameters() const override { return stated_parameters(config_); }

 private:
  Config config_;
};

TREFOIL_NODE("moebius", MoebiusNode);

}  // namespace
}  // namespace trefoil::moebius
