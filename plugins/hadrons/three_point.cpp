// Connected three-point functions, through the sink. A hadron's two-point function is sum_k F_k^dagger W S_k at the
// sink, for the quark S that the current J couples to. With S -> M^-1 J S that becomes
//
//   sum_k L_k^dagger J S_k,   L_k = (M^dagger)^-1 W F_k,
//
// so one solve for each k serves all currents, their times and their momenta. With the operator's hop
// h psi(x) = -kappa (1 - gamma_d) U_d(x) psi(x + d), the conserved current is
//
//   L^dagger J_d S = L^dagger h S - (gamma_5 h gamma_5 L)^dagger S.
#include <nlohmann/json.hpp>

#include "baryon.hpp"
#include "correlator.hpp"
#include "meson.hpp"
#include "sink.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/linear/dirac_parameters.hpp"
#include "trefoil/linear/stencil_operator.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil::hadrons {
namespace {

bool is_meson(const Config& config) { return config.get<std::string>("hadron") == "meson"; }

Quarks quarks_of(const Config& config) {
  const auto hadron = config.get<std::string>("hadron");
  const std::vector<std::string> of_mesons{"quarks", "gammas", "second_sink_smearing", "operator"};
  const std::vector<std::string> of_nucleons{"up", "down", "flavour", "polarisation"};
  for (const std::string& key : is_meson(config) ? of_nucleons : of_mesons) {
    if (config.has(key)) config.fail(key, text("a {} has no use for this key; remove it, or change `hadron`", hadron));
  }
  if (is_meson(config)) {
    if (!config.has("quarks")) config.fail("quarks", "a meson needs this key; name two quark_propagator nodes");
    return {config, {{forward_key, nullptr}, {backward_key, backward_smearing(config)}}};
  }
  if (!config.has("flavour")) config.fail("flavour", R"(name the quark that the current couples to: "up" or "down")");
  return baryon_quarks(config, {hadron});
}

/// Of the quark between the current and the sink.
OperatorPtr final_operator(const Config& config, const QuarkPropagator& struck, const std::string& struck_key) {
  const bool own = config.has("operator");
  const std::string key = own ? "operator" : struck_key;
  OperatorPtr op = own ? config.node<Operator>(key) : struck.dirac();
  if (ability<PhysicalFields>(*op) != nullptr) {
    config.fail(key,
                "this operator has other fields than its quarks, so its adjoint cannot be solved for here; use a "
                "sequential_source");
  }
  if (own && (op->space() != struck.space() || theta_of(config, key) != struck.theta() ||
              has_open_boundaries(*op) != has_open_boundaries(*struck.dirac()))) {
    config.fail(key,
                "this operator differs from that of the first quark in its fields or its boundary; make them alike");
  }
  return op;
}

class ThreePoint final : public Task {
 public:
  explicit ThreePoint(const Config& config)
      : quarks_(quarks_of(config)),
        flavour_(is_meson(config) ? forward_key : config.get<std::string>("flavour")),
        struck_(quarks_[flavour_]),
        op_(final_operator(config, *struck_.node, flavour_)),
        loop_(config, adjoint_operator(op_),
              config.has("solver") ? *config.node<Solver>("solver") : struck_.node->solver()),
        sink_(config, *struck_.node, "sink_momentum", "sink_smearing"),
        momenta_(config, quarks_.space().lattice),
        currents_(gammas_at(config, "currents")),
        conserved_(config.get<bool>("conserved")),
        kernels_(config.context().service<ContractionKernels>()),
        spin_kernels_(config.context().service<DynamicsKernels>()) {
    const SpinMatrix rotation = basis_rotation(config, *op_);
    for (NamedGamma& current : currents_) current.matrix = rotation * current.matrix * struck_.rotation;
    if (conserved_ && (config.has("operator") || ability<Stencil>(*op_) == nullptr)) {
      config.fail("conserved",
                  "only a quark that keeps its flavour, and whose operator offers its stencil, has a "
                  "conserved current; remove this key, or `operator`");
    }
    if (is_meson(config)) {
      const std::vector<NamedGamma> pair =
          config.has("gammas") ? gammas_at(config, "gammas") : std::vector<NamedGamma>(2, {"g5", gamma5()});
      meson_.emplace(quarks_, rotation, pair[0], pair[1], config.path("gammas"));
      require_momenta_of_noise(config, quarks_, momenta_.projection({}, meson_theta(quarks_)).momenta,
                               momentum_at(config, "sink_momentum"));
    } else {
      const auto axis = config.find<std::string>("polarisation");
      baryon_.emplace(quarks_, config.get<std::string>("hadron"),
                      axis ? std::optional<int>(axis_names.find(*axis)) : std::nullopt);
    }
  }

  std::size_t workspace() const override { return std::max(quarks_.workspace(), loop_.workspace() + own_workspace()); }
  std::size_t expected_workspace() const override {
    return std::max(quarks_.expected_workspace(), loop_.expected_workspace(count()) + own_workspace());
  }

  std::size_t result_count() const override {
    return (currents_.size() + (conserved_ ? dimensions : 0)) * momenta_.size();
  }

  void run(Json& report) override {
    const Coordinate origin = quarks_.report_origin(report);
    quarks_.prepare();
    const Theta theta = meson_ ? meson_theta(quarks_) : baryon_->theta();
    const auto diquark = make_fields(quarks_.space(), baryon_ ? count() : 0);
    if (baryon_) baryon_->derivative(diquark, flavour_, *kernels_);
    const auto fill = [&](int k, const Field& b) {
      baryon_ ? copy(b, diquark[k]) : open_meson(k, b);
      sink_.make_source(b, origin, theta);
    };

    const Complex weight = (meson_ ? meson_weight(quarks_) : 1) *
                           crossing_phase(theta, origin[time_direction], sink_.separation(), *quarks_.space().lattice);
    const Projection projection = momenta_.projection(origin);
    const Fields s = struck_.node->columns(nullptr)->current();
    std::vector local(currents_.size(), Correlator(momenta_.size()));
    std::vector conserved(conserved_ ? dimensions : 0, Correlator(momenta_.size()));
    const auto insert = [&](int k, const Field& l) {
      const std::vector<SpinBlock> blocks = kernels_->bilinears(l, s[k], projection);
      for (std::size_t n = 0; n < local.size(); ++n) Momenta::add_traces(local[n], weight, currents_[n].matrix, blocks);
      if (conserved_) add_conserved(conserved, weight, l, s[k], projection);
    };
    loop_.run_by_slice(count(), fill, insert, report, [&](int /*k*/) { return origin[time_direction]; });

    for (auto* list : {&local, &conserved}) {
      for (Correlator& correlator : *list) momenta_.count_from(origin, {}, correlator);
    }
    if (conserved_) momenta_.report(report, "conserved", {"direction", {"x", "y", "z", "t"}}, conserved);
    momenta_.report(report, "local", axis_of("current", currents_), local);
  }

 private:
  int count() const { return struck_.node->source().count(quarks_.space()); }

  std::size_t own_workspace() const {
    const Space space = quarks_.space();
    const std::size_t inserting = kernels_->bilinears_workspace(space, momenta_.projection()) +
                                  (conserved_ ? 2 * space.bytes() + op_->workspace() : 0);
    return (baryon_ ? count() * space.bytes() : 0) +
           std::max({inserting, sink_.workspace(), baryon_ ? baryon_->workspace() : 0});
  }

  /// F = A^dagger S2 B^dagger
  void open_meson(int k, const Field& f) const {
    const SourceStructure& source = quarks_.structure();
    const int spin = k / source.colours % source.spins;
    const auto [other, factor] = meson_->b[spin];
    const Fields backward = quarks_[backward_key].at_sink->current();
    spin_kernels_->multiply_spin(f, adjoint(factor * meson_->a), backward[k + (other - spin) * source.colours]);
  }

  void add_conserved(std::vector<Correlator>& sums, Complex weight, const Field& l, const Field& s,
                     const Projection& projection) const {
    const Stencil& stencil = *ability<Stencil>(*op_);
    const Field turned(l.space());
    const Field hopped(l.space());
    spin_kernels_->multiply_spin(turned, gamma5(), l);
    for (int d = 0; d < dimensions; ++d) {
      stencil.hop(hopped, s, d, +1);
      Momenta::add_traces(sums[d], weight, unit_matrix(spins), kernels_->bilinears(l, hopped, projection));
      stencil.hop(hopped, turned, d, +1);
      Momenta::add_traces(sums[d], -weight, gamma5(), kernels_->bilinears(hopped, s, projection));
    }
  }

  Quarks quarks_;
  std::string flavour_;
  const Quark& struck_;
  OperatorPtr op_;
  SourceLoop loop_;
  Sink sink_;
  Momenta momenta_;
  std::vector<NamedGamma> currents_;
  bool conserved_;
  std::shared_ptr<const ContractionKernels> kernels_;
  std::shared_ptr<const DynamicsKernels> spin_kernels_;
  std::optional<MesonChannel> meson_;
  std::optional<Baryon> baryon_;
};

TREFOIL_NODE("three_point", ThreePoint);

}  // namespace
}  // namespace trefoil::hadrons
