// The factor that takes an ensemble with a twisted-mass regulator rho to the one without. With N(rho) = |det S(rho)|^2,
//
//   first kind    W(rho) = N(0) / N(rho)
//   second kind   W(rho) = N(0) N(sqrt(2) rho) / N(rho)^2
//
// A list of shifts splits W into the factors W(rho_i) / W(rho_{i-1}). Each is a product of ratios N(a) / N(b), and so
// the mean of exp(|eta|^2 - |psi|^2) over Gaussian noise, where psi is eta after each S(a)^-1 S(b) in turn.
#include <nlohmann/json.hpp>
#include <numbers>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/fermion_term.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/measure/measurement.hpp"
#include "trefoil/measure/noise_seed.hpp"

namespace trefoil::forces {
namespace {

class Reweighting final : public Task, public PerTrajectory {
 public:
  explicit Reweighting(const Config& config)
      : op_(config.node<Operator>("operator")),
        even_odd_(config.get<bool>("even_odd")),
        sources_(config.get<int>("sources")),
        seed_(config),
        log_(config.context().log()) {
    if (ability<HasenbuschShift>(*op_) == nullptr || op_->space().components != 12) {
      config.fail("operator", "reweighting needs an operator of one flavour with a twisted mass; name twisted_clover");
    }
    const auto solver = config.node<Solver>("solver");
    const auto ratio = [&](double a, double b) { return Ratio{shifted(a), shifted(b), solver->bind(shifted(a))}; };
    double lower = 0;
    for (const double upper : config.json().at("rho").get<std::vector<double>>()) {
      if (upper <= lower) config.fail("rho", "expected shifts that ascend, and end with that of the ensemble");
      std::vector<Ratio>& factor = factors_.emplace_back();
      factor.push_back(ratio(lower, upper));
      if (config.get<std::string>("kind") == "second") {
        factor.push_back(ratio(std::numbers::sqrt2 * upper, lower == 0 ? upper : std::numbers::sqrt2 * lower));
        if (lower > 0) factor.push_back(ratio(lower, upper));
      }
      lower = upper;
    }
  }

  void set_trajectory(int number) override { trajectory_ = number; }

  std::size_t workspace() const override {
    return 5 * op_->space().bytes() + factors_.front().front().solver->workspace(1);
  }

  void run(Json& report) override {
    const std::uint64_t seed = seed_.value();
    double log_weight = 0;
    for (std::size_t n = 0; n < factors_.size(); ++n) {
      std::vector<double> actions(sources_);
      for (int source = 0; source < sources_; ++source) {
        actions[source] = action(factors_[n], {seed, text("reweighting factor {} source {}", n, source), trajectory_});
      }
      const double least = std::ranges::min(actions);
      double sum = 0;
      for (const double one : actions) sum += std::exp(least - one);
      log_weight += std::log(sum / sources_) - least;
      report["actions"].push_back(actions);
    }
    report["log_weight"] = log_weight;
    report["axes"]["actions"] = {"factor", "source"};
    log_.note(text("log W = {:.9g}", log_weight));
  }

 private:
  /// N(a) / N(b)
  struct Ratio {
    OperatorPtr a, b;
    std::unique_ptr<BoundSolver> solver;
  };

  OperatorPtr shifted(double rho) const {
    const OperatorPtr on_odd = ability<HasenbuschShift>(*op_)->with_rho(Parity::odd, rho);
    return even_odd_ ? schur_complement(on_odd, {}) : ability<HasenbuschShift>(*on_odd)->with_rho(Parity::even, rho);
  }

  /// |psi|^2 - |eta|^2. Each solve is for the change of psi, so its error is relative to that.
  double action(const std::vector<Ratio>& factor, const RandomStream& stream) const {
    const Field noise(op_->space());
    fill_gaussian(noise, stream);
    if (has_open_boundaries(*op_)) clear_boundary_slices(noise);
    const Field psi = even_odd_ ? noise[Parity::odd] : noise;
    double sum = 0;
    for (const auto& [a, b, solver] : factor) {
      const Field difference = applied(*b, psi);
      const Field change(psi.space());
      apply_axpby(*a, -1.0, psi, 1.0, difference);
      solver->forget();
      const SolveResult result = solver->solve(change, difference).front();
      if (!result.converged) {
        throw NotConverged(text("a solve has the residual {:.2e} after {} iterations: {}", result.true_residual,
                                result.iterations, result.failure));
      }
      sum += 2 * real_dot(psi, change) + real_dot(change, change);
      axpby(1.0, change, 1.0, psi);
    }
    return sum;
  }

  OperatorPtr op_;
  bool even_odd_;
  int sources_;
  NoiseSeed seed_;
  Log& log_;
  std::vector<std::vector<Ratio>> factors_;
  std::uint64_t trajectory_ = 0;
};

TREFOIL_NODE("reweighting", Reweighting);

}  // namespace
}  // namespace trefoil::forces
