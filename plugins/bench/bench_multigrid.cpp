// The times of a multigrid's life: setup, solve, propagator, rebuild for new links, and refresh.
#include "timing.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil::bench {
namespace {

class BenchMultigrid final : public Task {
 public:
  explicit BenchMultigrid(const Config& config)
      : context_(config.context()),
        gauge_(modifiable_gauge(config, "gauge")),
        multigrid_(std::dynamic_pointer_cast<Adaptive>(config.node<Solver>("multigrid"))),
        solver_(config.node<Solver>("solver")->bind(config.node<Operator>("operator"))),
        propagator_(config),
        sources_(config.get<int>("sources")),
        whole_life_(config.get<bool>("whole_life")) {
    if (!multigrid_) config.fail("multigrid", "this solver has no setup; name a node of type multigrid");
  }

  std::size_t workspace() const override {
    return 2 * sources_ * propagator_.space().bytes() + solver_->workspace(sources_);
  }

  std::size_t expected_workspace() const override {
    return std::max(workspace(), whole_life_ ? propagator_.expected_workspace(propagator_.space().components) : 0);
  }

  void run(Json& report) override {
    Backend& backend = *context_.backend();
    report_bandwidth(context_, report);
    backend.pool().trim();
    const double setup = timed(report, "setup_seconds", "setup", [&] { solver_->prepare(); });
    solve(report);
    report["peak_bytes"] = backend.pool().peak();
    report["held_bytes"] = backend.pool().peak_held();
    context_.log().note(text("memory: {} in use at the peak, and {} held with the pool's spare blocks",
                             format_bytes(report["peak_bytes"]), format_bytes(report["held_bytes"])));
    if (!whole_life_) return;

    const auto fill = [](int component, const Field& source) { fill_point(source, {}, component); };
    const double all = timed(report, "propagator_seconds", "propagator", [&] {
      propagator_.run(
          propagator_.space().components, fill, [](int, const Field&) {}, report["propagator"]);
    });
    report["setup_and_propagator_seconds"] = setup + all;
    gauge_->modify();
    timed(report, "rebuild_seconds", "rebuild for new links", [&] { solver_->prepare(); });
    multigrid_->refresh();
    timed(report, "refresh_seconds", "refresh and rebuild", [&] { solver_->prepare(); });
    solve(report["after_refresh"]);
  }

 private:
  double timed(Json& report, const char* key, const char* what, const std::function<void()>& work) const {
    const double seconds = seconds_of(context_, work);
    report[key] = seconds;
    context_.log().note(text("{}: {:.3g} s", what, seconds));
    return seconds;
  }

  /// The solver verifies its true residuals. The median of three leaves out the first, which fills the pool.
  void solve(Json& report) const {
    const auto b = noise(propagator_.space(), sources_);
    const auto x = make_fields(propagator_.space(), sources_);
    std::vector<SolveResult> results;
    std::array<double, 3> seconds{};
    for (double& time : seconds) {
      const Traffic earlier = context_.backend()->traffic;
      time = seconds_of(context_, [&] { results = solver_->solve(x, b); }) / sources_;
      report["solve_traffic"] = context_.backend()->traffic.since(earlier);
    }
    std::ranges::sort(seconds);
    for (const SolveResult& result : results) {
      if (!result.converged) throw NotConverged(result.failure);
    }
    const int iterations = std::ranges::max(results, {}, &SolveResult::iterations).iterations;
    const double residual = std::ranges::max(results, {}, &SolveResult::true_residual).true_residual;
    report["seconds_per_call"] = seconds[1];
    report["iterations"] = iterations;
    report["true_residual"] = residual;
    context_.log().note(
        text("solve: {:.4g} s and {} iterations a source, true residual {:.2e}", seconds[1], iterations, residual));
  }

  Context& context_;
  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<Adaptive> multigrid_;
  std::unique_ptr<BoundSolver> solver_;
  SourceLoop propagator_;
  int sources_;
  bool whole_life_;
};

TREFOIL_NODE("bench_multigrid", BenchMultigrid);

}  // namespace
}  // namespace trefoil::bench
