// The time of a determinant's force, trace-log included, from the solution of the normal equations on.
#include "least_bytes.hpp"
#include "timing.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/force_check.hpp"
#include "trefoil/gauge/link_derivative.hpp"

namespace trefoil::bench {
namespace {

class BenchForce final : public Task {
 public:
  explicit BenchForce(const Config& config)
      : context_(config.context()),
        gauge_(modifiable_gauge(config, "gauge")),
        op_(config.node<Operator>("operator")),
        schur_(schur_complement(op_, {})),
        derivative_(ability<LinkDerivative>(*op_)),
        kernels_(context_.service<DynamicsKernels>()) {
    if (!schur_ || derivative_ == nullptr || &derivative_->gauge() != gauge_.get()) {
      config.fail("operator", "expected an operator on this gauge field, with even-odd blocks and a derivative");
    }
  }

  std::size_t workspace() const override {
    return 3 * gauge_->links().space().bytes() + op_->space().bytes() + schur_derivative_workspace(*op_, 1);
  }

  void run(Json& report) override {
    const double bandwidth = report_bandwidth(context_, report);
    const Field x = noise(schur_->space(), 1).front();
    const Field force(gauge_->links().space());
    const auto call = [&] {
      add_solution_force(force, op_, NormalForm::dagger_last, x, {1}, TraceLog{Parity::even, -2});
    };
    set_zero(force);
    call();
    const double error = deviation(force, x);
    constexpr double most_error = 1e-7;
    if (!(error <= most_error)) throw std::runtime_error(text("the timed force is wrong by {:.2e}", error));

    const double rebuild = seconds_of(context_, [&] { derivative_->log_determinant(Parity::even); });
    std::array<double, 9> samples{};
    for (double& time : samples) time = seconds_of(context_, call);
    std::sort(samples.begin(), samples.end());
    const double seconds = samples[samples.size() / 2];
    report["seconds_per_call"] = seconds;
    // Three hops make both spinors on all sites. They and the links are read, and the force updated.
    report["bound_seconds"] =
        (1.5 * schur_bytes(x.space(), 1) + 2 * field_bytes(op_->space()) + 3 * field_bytes(force.space())) / bandwidth;
    report["rebuild_seconds"] = rebuild;
    report["relative_error"] = error;
    context_.log().note(text("determinant force on {}: {:.2f} ms a call without the solve; verified to {:.1e}",
                             to_string(force.lattice().global()), 1e3 * seconds, error));
    context_.log().note(text("after a change of the links, {:.2f} ms more for the operator", 1e3 * rebuild));
  }

 private:
  /// For a fixed x, the force is that of -|S^dagger x|^2 - 2 log |det M_ee|.
  double deviation(const Field& force, const Field& x) const {
    constexpr double step = 1e-3;
    const auto action = [&] {
      const Field image(x.space());
      return -apply_axpby_norm2(*schur_, 1.0, x, 0.0, image, Adjoint::yes).read_real().front() -
             2 * derivative_->log_determinant(Parity::even);
    };
    return check_force(*kernels_, *gauge_, force, action, step, {1, "benchmark direction"}).error;
  }

  Context& context_;
  std::shared_ptr<GaugeField> gauge_;
  OperatorPtr op_;
  OperatorPtr schur_;
  const LinkDerivative* derivative_;
  std::shared_ptr<const DynamicsKernels> kernels_;
};

TREFOIL_NODE("bench_force", BenchForce);

}  // namespace
}  // namespace trefoil::bench
