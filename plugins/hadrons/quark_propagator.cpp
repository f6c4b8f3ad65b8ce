// The node that keeps the solutions for a source, and their smeared copies.
#include "trefoil/measure/quark_propagator.hpp"

#include <nlohmann/json.hpp>

#include "quarks.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil::hadrons {
namespace {

class Solutions final : public Columns {
 public:
  explicit Solutions(const Config& config)
      : path_(config.path()),
        source_path_(config.of("source").path()),
        log_(config.context().log()),
        loop_(config),
        source_(config.node<Source>("source")) {
    if (space().sites != Sites::all) config.fail("operator", "a propagator needs an operator on all sites");
    loop_.require_inside(*source_, config.path("source"));
    fields_ = make_fields(space(), source_->count(space()));
    for (const auto& node : gauge_nodes_of(config)) gauges_.push_back(std::dynamic_pointer_cast<GaugeField>(node));
  }

  Space space() const { return loop_.space(); }
  const Source& source() const { return *source_; }
  int count() const { return static_cast<int>(fields_.size()); }
  int computations() const { return computations_; }

  Fields current() override {
    std::vector<std::uint64_t> versions;
    versions.reserve(gauges_.size());
    for (const auto& gauge : gauges_) versions.push_back(gauge->version());
    if (solved_for_ != versions) {
      solved_for_.reset();
      seconds_ += seconds_on(*space().backend, [&] { solve(); });
      solved_for_ = versions;
    }
    return fields_;
  }

  std::size_t workspace() const override { return loop_.workspace() + source_->fill_workspace(space()); }
  std::size_t expected_workspace() const override {
    return loop_.expected_workspace(count()) + source_->fill_workspace(space());
  }

  void describe(Json& report) const {
    if (computations_ == 0) return;
    report.update({{"computations", computations_},
                   {"seconds", seconds_},
                   {"source_seconds", source_seconds_},
                   {"latest", latest_}});
  }

 private:
  void solve() {
    if (++computations_ == 2 && source_->repeats_noise()) warn_of_repeated_noise(log_, source_path_);
    log_.note(text("{}: solving for {} source{}", path_, count(), count() == 1 ? "" : "s"));
    const Coordinate origin = source_->anchor(space()).origin;
    latest_ = {{"origin", origin}};
    const auto fill = [&](int number, const Field& b) {
      source_seconds_ += seconds_on(b.backend(), [&] { source_->fill(number, b); });
    };
    const auto keep = [&](int number, const Field& psi) { copy(fields_[number], psi); };
    try {
      loop_.run_by_slice(count(), fill, keep, latest_, [&](int /*number*/) { return origin[time_direction]; });
    } catch (const NotConverged& error) {
      throw NotConverged(text("{}: {}", path_, error.what()));
    }
  }

  std::string path_, source_path_;
  Log& log_;
  SourceLoop loop_;
  std::shared_ptr<const Source> source_;
  std::vector<Field> fields_;
  std::vector<std::shared_ptr<const GaugeField>> gauges_;  ///< All that the solutions depend on.
  std::optional<std::vector<std::uint64_t>> solved_for_;
  int computations_ = 0;
  double seconds_ = 0, source_seconds_ = 0;
  Json latest_;
};

class SmearedSolutions final : public Columns {
 public:
  SmearedSolutions(std::shared_ptr<Solutions> plain, std::shared_ptr<const QuarkSmearing> smearing)
      : plain_(std::move(plain)),
        smearing_(std::move(smearing)),
        fields_(make_fields(plain_->space(), plain_->count())) {}

  Fields current() override {
    const Fields plain = plain_->current();
    const std::pair now{plain_->computations(), smearing_->version()};
    if (made_from_ == now) return fields_;
    made_from_.reset();
    copy(fields_, plain);
    for (std::size_t first = 0; first < fields_.size(); first += batch()) {
      smearing_->apply(Fields(fields_).subspan(first, std::min(batch(), fields_.size() - first)));
    }
    made_from_ = now;
    return fields_;
  }

  std::size_t workspace() const override { return std::max(plain_->workspace(), smearing_workspace()); }
  std::size_t expected_workspace() const override {
    return std::max(plain_->expected_workspace(), smearing_workspace());
  }

 private:
  std::size_t batch() const { return std::min<std::size_t>(fields_.size(), 12); }
  std::size_t smearing_workspace() const { return smearing_->workspace(plain_->space(), batch()); }

  std::shared_ptr<Solutions> plain_;
  std::shared_ptr<const QuarkSmearing> smearing_;
  std::vector<Field> fields_;
  std::optional<std::pair<int, std::uint64_t>> made_from_;
};

class SolvedQuark final : public QuarkPropagator {
 public:
  explicit SolvedQuark(const Config& config)
      : solutions_(std::make_shared<Solutions>(config)),
        op_(config.node<Operator>("operator")),
        solver_(config.node<Solver>("solver")),
        theta_(theta_of(config, "operator")),
        path_(config.path("operator")) {
    if (source().structure(space()).smeared) require_periodic_space(theta_, path_);
  }

  std::shared_ptr<Columns> columns(const std::shared_ptr<const QuarkSmearing>& at_sink) override {
    if (!at_sink) return solutions_;
    at_sink->require_fit(space());
    require_periodic_space(theta_, path_);
    std::shared_ptr<Columns> shared = smeared_[at_sink.get()].lock();
    if (!shared) smeared_[at_sink.get()] = shared = std::make_shared<SmearedSolutions>(solutions_, at_sink);
    return shared;
  }

  Space space() const override { return solutions_->space(); }
  const Source& source() const override { return solutions_->source(); }
  OperatorPtr dirac() const override { return op_; }
  const Solver& solver() const override { return *solver_; }
  Theta theta() const override { return theta_; }
  void describe(Json& report) const override { solutions_->describe(report); }

 private:
  std::shared_ptr<Solutions> solutions_;
  OperatorPtr op_;
  std::shared_ptr<const Solver> solver_;
  Theta theta_;
  std::string path_;
  std::map<const QuarkSmearing*, std::weak_ptr<Columns>> smeared_;
};

TREFOIL_NODE("quark_propagator", SolvedQuark);

}  // namespace
}  // namespace trefoil::hadrons
