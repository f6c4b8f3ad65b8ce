// The staggered operators M = 2 m + D, and their Schur complements 2 m - D^2 / 2 m and 1 - D^2 / 4 m^2.
#include <nlohmann/json.hpp>

#include "hops.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/hop_memory.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/linear/anti_hermitian_hops.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::hisq {
namespace {

/// One operator in one precision.
struct Matrix {
  Matrix(std::shared_ptr<Hops> d, double m, Precision precision)
      : hops(std::move(d)), mass(m), space(hops->provide(precision)) {}

  Matrix in(Precision precision) const { return {hops, mass, precision}; }
  std::size_t halo_bytes() const { return hop_halo_bytes(space, space.components, hops->depth()); }

  std::shared_ptr<Hops> hops;
  double mass;
  Space space;
};

class Schur final : public Operator,
                    public PrecisionCopies,
                    public FusedUpdate,
                    public FusedSeparateUpdate,
                    public ComplementOf {
 public:
  Schur(Matrix matrix, SchurForm form) : matrix_(std::move(matrix)), form_(form) {}

  Space space() const override { return matrix_.space.with(sites_of(form_.parity)); }
  bool positive() const override { return true; }
  std::size_t workspace() const override { return space().bytes() + matrix_.halo_bytes(); }
  OperatorPtr whole() const override;
  SchurForm form() const override { return form_; }
  OperatorPtr copy_in(Precision precision) const override {
    return std::make_shared<Schur>(matrix_.in(precision), form_);
  }

  void apply(Fields out, Fields in, Adjoint /*adjoint*/) const override { run({.out = out, .in = in}); }

  Scalars fused_update(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                       Adjoint /*adjoint*/) const override {
    return *run({.out = y, .in = x, .a = a, .b = b, .wants_norm = true});
  }

  void fused_update_without_norm(const Coefficient& a, Fields x, const Coefficient& b, Fields y,
                                 Adjoint /*adjoint*/) const override {
    run({.out = y, .in = x, .a = a, .b = b});
  }

  Scalars fused_separate_update(const SeparateUpdate& update) const override {
    return *run({.out = update.z, .in = update.x, .a = update.a, .b = 1.0, .previous = update.y, .wants_norm = true});
  }

 private:
  /// Completes the second pass, whose `in` is that of the whole operator, and runs the first before it.
  std::optional<Scalars> run(Pass last) const {
    require_operands(last.out, space(), last.in, space());
    const auto there = make_fields(space().with(sites_of(opposite(form_.parity))), last.in.size());
    matrix_.hops->run({there, last.in});
    const double diagonal = 2 * matrix_.mass;
    last.x = std::exchange(last.in, there);
    last.weight = form_.symmetric ? 1 : diagonal;
    last.factor = -last.weight / (diagonal * diagonal);
    return matrix_.hops->run(last);
  }

  Matrix matrix_;
  SchurForm form_;
};

class Staggered : public Operator,
                  public PrecisionCopies,
                  public EvenOddBlocks,
                  public FusedSchur,
                  public LinkDerivative,
                  public AntiHermitianHops {
 public:
  explicit Staggered(Matrix matrix) : matrix_(std::move(matrix)) {}

  Space space() const override { return matrix_.space; }
  std::size_t workspace() const override { return matrix_.halo_bytes(); }
  double mass() const override { return matrix_.mass; }
  OperatorPtr fused_schur(SchurForm form) const override { return std::make_shared<Schur>(matrix_, form); }
  OperatorPtr copy_in(Precision precision) const override { return std::make_shared<Staggered>(matrix_.in(precision)); }

  OperatorPtr with_mass(double mass) const override {
    return std::make_shared<Staggered>(Matrix(matrix_.hops, mass, space().precision));
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    require_operands(out, space(), in, space());
    for (const Parity p : {Parity::even, Parity::odd}) {
      matrix_.hops->run(
          {restrict_to(p, out), restrict_to(opposite(p), in), sign(adjoint), restrict_to(p, in), 2 * mass()});
    }
  }

  void diagonal(Fields out, Fields in, Adjoint /*adjoint*/) const override {
    require_block_operands(out, in, space(), true);
    axpby(2 * mass(), in, 0.0, out);
  }

  void diagonal_inverse(Fields out, Fields in, Adjoint /*adjoint*/) const override {
    require_block_operands(out, in, space(), true);
    axpby(1 / (2 * mass()), in, 0.0, out);
  }

  void off_diagonal(Fields out, Fields in, Adjoint adjoint) const override {
    require_block_operands(out, in, space(), false);
    matrix_.hops->run({out, in, sign(adjoint)});
  }

  const GaugeField& gauge() const override { return matrix_.hops->gauge(); }
  double log_determinant(Parity /*parity*/) const override { return 0; }
  std::size_t derivative_workspace(std::size_t pairs) const override { return matrix_.hops->force_workspace(pairs); }

  void add_derivative(const Field& force, Fields left, Fields right,
                      const std::optional<TraceLog>& /*trace_log*/) const override {
    require_space(force, gauge().link_space(), 1);
    require_space(left, space().with(Precision::double_), right.size());
    require_space(right, space().with(Precision::double_), left.size());
    if (!left.empty()) matrix_.hops->add_force(force, left, right);
  }

 protected:
  const Hops& hops() const { return *matrix_.hops; }

 private:
  static double sign(Adjoint adjoint) { return adjoint == Adjoint::no ? 1 : -1; }

  Matrix matrix_;
};

OperatorPtr Schur::whole() const { return std::make_shared<Staggered>(matrix_); }

/// The operator as a job names it.
template <bool Smeared>
class StaggeredNode final : public Staggered, public Defined, public Parametrised, public HoldsLinkFields {
 public:
  explicit StaggeredNode(const Config& config)
      : Staggered({Hops::of(config, Smeared), config.get<double>("mass"), Precision::double_}), config_(config) {}

  Json definition() const override { return defining_keys(config_); }
  DiracParameters dirac_parameters() const override { return stated_parameters(config_); }
  std::size_t derive_workspace() const override { return hops().workspace(); }

 private:
  Config config_;
};

using Hisq = StaggeredNode<true>;
using Naive = StaggeredNode<false>;
TREFOIL_NODE("hisq", Hisq);
TREFOIL_NODE("naive_staggered", Naive);

}  // namespace
}  // namespace trefoil::hisq
