// Quark loops tr [Gamma S(x, x)]. For noise eta, psi = Q S eta, and the eigenpairs v, lambda of M^dagger M that Q
// projects out,
//
//   S          = sum v (M v)^dagger / lambda + <psi eta^dagger>
//   S S^dagger = sum v v^dagger / lambda     + <psi psi^dagger>
//
// The one-end trick is S(mu) - S(-mu) = -4 i kappa mu S S^dagger gamma_5.
#include <nlohmann/json.hpp>

#include "correlator.hpp"
#include "spin.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/linear/eigensolver.hpp"
#include "trefoil/linear/normal_operator.hpp"
#include "trefoil/measure/measurement.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil::hadrons {
namespace {

class Loops final : public Task, public PerTrajectory {
 public:
  explicit Loops(const Config& config)
      : config_(config),
        loop_(config),
        op_(config.node<Operator>("operator")),
        source_(config.node<Source>("source")),
        momenta_(config, loop_.space().lattice),
        gammas_(gammas_at(config, "gammas")),
        rotation_(basis_rotation(config, *op_)),
        one_end_(config.get<bool>("one_end")),
        kernels_(config.context().service<ContractionKernels>()) {
    const Space space = loop_.space();
    if (space.sites != Sites::all || space.components != 12) {
      config.fail("operator", "loops need an operator of one flavour on all sites");
    }
    const SourceStructure source = source_->structure(space);
    if (!source.noise || source.on_one_slice || source.smeared) {
      config.fail("source", "loops need noise on all sites; use a z2_source without `time` and `smearing`");
    }
    samples_ = source.samples;
    if (one_end_ && twist_of(*op_) == 0) {
      config.fail("one_end", "the trick needs a twisted mass, and the operator has none; remove this key");
    }
    if (!config.has("deflation")) return;
    const auto eigensolver = config.node<Eigensolver>("deflation");
    if (!eigensolver->hermitian() || space != op_->space()) {
      config.fail("deflation", "it takes the eigenpairs of M^dagger M on the quark's own fields; use lanczos");
    }
    modes_.emplace(eigensolver, normal_operator(op_), Role::verified);
  }

  void set_trajectory(int /*number*/) override {
    if (++trajectories_ == 2 && source_->repeats_noise()) {
      warn_of_repeated_noise(config_.context().log(), config_.of("source").path());
    }
  }

  std::size_t workspace() const override { return workspace_with(loop_.workspace()); }
  std::size_t expected_workspace() const override { return workspace_with(loop_.expected_workspace(count())); }

  std::size_t result_count() const override { return (one_end_ ? 3 : 1) * gammas_.size() * momenta_.size(); }

  void run(Json& report) override {
    Sums sums{std::vector<SpinBlock>(momenta_.size()), std::vector<SpinBlock>(momenta_.size())};
    const std::vector<Field> low = add_low_modes(sums);
    const auto fill = [&](int number, const Field& b) { source_->fill(number, b); };
    const auto add_noise = [&](int number, const Field& solution) {
      const Field eta(solution.space());
      const Field psi(solution.space());
      fill(number, eta);
      copy(psi, solution);
      if (!low.empty()) combine(-Coefficient(dots(low, psi)), low, 1.0, psi);
      add(sums, 1.0 / samples_, psi, eta);
    };
    loop_.run(count(), fill, add_noise, report);
    report_traces(report, sums);
  }

 private:
  /// Their projections, as far as they are known.
  struct Sums {
    std::vector<SpinBlock> s, s_s_dagger;
  };

  int count() const { return source_->count(loop_.space()); }

  std::size_t workspace_with(std::size_t solving) const {
    const Space space = loop_.space();
    const std::size_t own = 2 * space.bytes() + std::max({kernels_->bilinears_workspace(space, momenta_.projection()),
                                                          source_->fill_workspace(space), modes_ ? space.bytes() : 0});
    return modes_ ? std::max(modes_->workspace(), modes_->bytes() + solving + own) : solving + own;
  }

  /// S += weight psi eta^dagger, and S S^dagger += weight psi psi^dagger.
  void add(Sums& sums, double weight, const Field& psi, const Field& eta) const {
    const auto add_to = [&](std::vector<SpinBlock>& sum, const Field& left) {
      const std::vector<SpinBlock> blocks = kernels_->bilinears(left, psi, momenta_.projection());
      for (std::size_t n = 0; n < sum.size(); ++n) {
        for (int entry = 0; entry < spins * spins; ++entry) sum[n][entry] += weight * blocks[n][entry];
      }
    };
    add_to(sums.s, eta);
    if (one_end_) add_to(sums.s_s_dagger, psi);
  }

  /// Returns the vectors.
  std::vector<Field> add_low_modes(Sums& sums) {
    std::vector<Field> vectors;
    if (!modes_) return vectors;
    const std::shared_ptr<const Spectrum> spectrum = modes_->current();
    if (!config_.json().at("deflation").is_string()) modes_->release();  // Only a named one can have other users.
    modes_->require_converged(*spectrum);
    for (const Eigenpair& pair : spectrum->pairs) {
      vectors.push_back(pair.vector);
      const Field mode(pair.vector.space());
      copy(mode, pair.vector);
      if (has_open_boundaries(*op_)) clear_boundary_slices(mode);
      add(sums, 1 / pair.value.real(), mode, applied(*op_, mode));
    }
    return vectors;
  }

  /// The partner, with -mu, is rotated by R^dagger.
  void report_traces(Json& report, const Sums& sums) const {
    std::vector<Correlator> own;
    std::vector<Correlator> sum;
    std::vector<Correlator> difference;
    for (const NamedGamma& gamma : gammas_) {
      Momenta::add_traces(own.emplace_back(momenta_.size()), 1, rotation_ * gamma.matrix * rotation_, sums.s);
      const SpinMatrix of_partner = adjoint(rotation_) * gamma.matrix * adjoint(rotation_);
      for (const auto& [list, sign] : {std::pair{&sum, 1.0}, {&difference, -1.0}}) {
        Correlator& both = list->emplace_back(own.back());
        Momenta::add_traces(both, sign, of_partner, sums.s);
        Momenta::add_traces(both, Complex(0, 2 * sign * twist_of(*op_)), gamma5() * of_partner, sums.s_s_dagger);
      }
    }
    const Axis axis = axis_of("gamma", gammas_);
    momenta_.report(report, "loops", axis, own);
    if (!one_end_) return;
    momenta_.report(report, "sum", axis, sum);
    momenta_.report(report, "difference", axis, difference);
  }

  Config config_;
  SourceLoop loop_;
  OperatorPtr op_;
  std::shared_ptr<const Source> source_;
  Momenta momenta_;
  std::vector<NamedGamma> gammas_;
  SpinMatrix rotation_;
  bool one_end_;
  std::shared_ptr<const ContractionKernels> kernels_;
  std::optional<Eigenspace> modes_;
  int samples_ = 0;
  int trajectories_ = 0;
};

TREFOIL_NODE("loops", Loops);

}  // namespace
}  // namespace trefoil::hadrons
