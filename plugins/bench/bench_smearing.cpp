// The time of one stout step, or of one step of the Wilson flow.
#include "least_bytes.hpp"
#include "timing.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/service/dynamics.hpp"
#include "trefoil/service/flow.hpp"
#include "trefoil/service/gauge_observables.hpp"
#include "trefoil/service/smearing.hpp"

namespace trefoil::bench {
namespace {

class BenchSmearing final : public Task {
 public:
  explicit BenchSmearing(const Config& config)
      : context_(config.context()),
        gauge_(config.node<GaugeField>("gauge")),
        flows_(config.get<std::string>("method") == "flow"),
        size_(config.get<double>("step")) {}

  std::size_t workspace() const override {
    return 3 * gauge_->link_space().bytes() + border_bytes(gauge_->link_space(), 1);
  }

  void run(Json& report) override {
    const double bandwidth = report_bandwidth(context_, report);
    const Field& u = gauge_->links();
    const Field v(u.space());
    const double seconds = seconds_per_step(v, u);
    const double error = deviation(v, u);
    constexpr double most_error = 1e-13;
    if (!(error <= most_error)) throw std::runtime_error(text("the timed links are wrong by {:.2e}", error));

    // A pass reads 12 of a link's 18 reals. The last writes 18, and each other one 12, and 8 that the next one reads.
    const double reals = flows_ ? 3 * 12 + 18 + 2 * (12 + 8 + 8) : 12 + 18;
    report["seconds_per_call"] = seconds;
    report["bound_seconds"] = reals / 18 * field_bytes(u.space()) / bandwidth;
    report["relative_error"] = error;
    context_.log().note(text("{} on {}: {:.2f} ms a step; verified to {:.1e}",
                             flows_ ? "Wilson flow" : "stout smearing", to_string(u.lattice().global()), 1e3 * seconds,
                             error));
    if (!flows_) return;
    const auto observables = context_.service<GaugeObservables>();
    const double measuring = median_seconds(context_, [&] { observables->clover_sums(v); });
    report["measure_seconds"] = measuring;
    context_.log().note(text("plaquette, energy and charge take {:.2f} ms more", 1e3 * measuring));
  }

 private:
  double seconds_per_step(const Field& v, const Field& u) const {
    const auto smearing = context_.service<SmearingKernels>();
    if (!flows_) return median_seconds(context_, [&] { smearing->stout(v, u, {size_}); });
    const auto flow = context_.service<FlowKernels>();
    const Field spare(u.space());
    return median_seconds(context_, [&] { flow->step(v, spare, u, size_, {}); });
  }

  /// From the same step by the kernels of HMC. The force of the Wilson action with beta = -3/2 is Z / i.
  double deviation(const Field& v, const Field& u) const {
    struct Stage {
      double keep, weight;  // Its exponent is keep times the last one, plus weight Z.
    };
    const std::vector<Stage> third_order{{0, 1.0 / 4}, {-17.0 / 9, 8.0 / 9}, {-1, 3.0 / 4}};
    const auto dynamics = context_.service<DynamicsKernels>();
    const Field wanted(u.space());
    const Field exponent(u.space());
    copy(wanted, u);
    for (const Stage stage : flows_ ? third_order : std::vector<Stage>{{0, 1}}) {
      axpby(0.0, u, stage.keep, exponent);
      dynamics->add_loop_force(exponent, wanted, {-1.5 * stage.weight, 0});
      dynamics->move_links(wanted, exponent, size_);
    }
    axpby(1.0, v, -1.0, wanted);
    return norm(wanted) / norm(v);
  }

  Context& context_;
  std::shared_ptr<const GaugeField> gauge_;
  bool flows_;
  double size_;
};

TREFOIL_NODE("bench_smearing", BenchSmearing);

}  // namespace
}  // namespace trefoil::bench
