// The PCAC mass, by the one-end trick. With psi = M^-1 eta for noise eta on one time slice, and t counted from there,
//
//   PP(t) = sum_x psi^dagger psi,   A0P(t) = -sum_x psi^dagger gamma_t psi,   m(t) = (A0P(t+1) - A0P(t-1)) / (4 PP(t))
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/gamma.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/measure/measurement.hpp"
#include "trefoil/measure/noise_seed.hpp"
#include "trefoil/measure/source_loop.hpp"
#include "trefoil/service/dynamics.hpp"
#include "trefoil/service/quark_sources.hpp"

namespace trefoil {
namespace {

class Pcac final : public Task, public PerTrajectory {
 public:
  explicit Pcac(const Config& config)
      : loop_(config),
        kernels_(config.context().service<DynamicsKernels>()),
        source_kernels_(config.context().service<SourceKernels>()),
        log_(config.context().log()),
        slices_(loop_.space().lattice->global()[time_direction]),
        sources_(config.get<int>("sources")),
        seed_(config),
        time_(config.find<int>("time")),
        first_(config.find<int>("window/0").value_or(std::max(2, slices_ / 4))),
        last_(config.find<int>("window/1").value_or(slices_ - first_)) {
    if (loop_.space().sites != Sites::all || loop_.space().components != 12 || slices_ < 4) {
      config.fail("operator",
                  "pcac needs an operator of one flavour and four spins on all sites, and 4 or more time slices");
    }
    if (has_open_boundaries(*config.node<Operator>("operator"))) {
      config.fail("operator", "its links have open boundaries, and pcac averages round a periodic time; use mesons");
    }
    if (time_.value_or(0) >= slices_) config.fail("time", text("it is outside the lattice; use 0 to {}", slices_ - 1));
    if (first_ > last_ || last_ > slices_ - 2) {
      config.fail("window", text("expected [first, last] within 2 to {}, away from the source", slices_ - 2));
    }
  }

  void set_trajectory(int number) override { trajectory_ = number; }
  std::size_t workspace() const override { return loop_.workspace(); }
  std::size_t expected_workspace() const override { return loop_.expected_workspace(sources_); }

  void run(Json& report) override {
    const double weight = slices_ / (static_cast<double>(volume(loop_.space().lattice->global())) * sources_);
    std::vector<double> pp(slices_);
    std::vector<double> a0p(slices_);
    std::vector<int> times;
    const std::uint64_t seed = seed_.value();
    const auto fill = [&](int source, const Field& eta) {
      const double uniform = uniform_pair({seed, "pcac time", trajectory_}, 0, source)[0];
      times.push_back(time_.value_or(static_cast<int>(uniform * slices_) % slices_));
      source_kernels_->fill(eta, {.slices = TimeSlices::only(times.back(), eta.lattice()),
                                  .noise = RandomStream(seed, text("pcac noise {}", source), trajectory_)});
    };
    const auto add = [&](int source, const Field& psi) {
      const Field turned(psi.space());
      kernels_->multiply_spin(turned, -gamma(time_direction), psi);
      for (const auto& [sum, partner] : {std::pair{&pp, psi}, {&a0p, turned}}) {
        const std::vector<Complex> slices = dot_by_time(psi, partner);
        for (int t = 0; t < slices_; ++t) (*sum)[t] += weight * slices[(times[source] + t) % slices_].real();
      }
    };
    loop_.run_by_slice(sources_, fill, add, report, [&](int source) { return times[source]; });

    if (const auto zero = std::ranges::find(pp, 0); zero != pp.end()) {
      throw NotConverged(
          text("the correlator PP is zero at t = {}, so it gives no mass; remove the solver's tolerance if "
               "it states one, or use a lighter quark or fewer time slices",
               zero - pp.begin()));
    }
    std::vector<double> masses(slices_);
    for (int t = 0; t < slices_; ++t)
      masses[t] = (a0p[(t + 1) % slices_] - a0p[(t + slices_ - 1) % slices_]) / (4 * pp[t]);
    const double mass = std::accumulate(&masses[first_], &masses[last_ + 1], 0.0) / (last_ - first_ + 1);
    report.update({{"times", times}, {"pp", pp}, {"a0p", a0p}, {"masses", masses}, {"mass", mass}});
    report["axes"] = {{"times", {"source"}}, {"pp", {"t"}}, {"a0p", {"t"}}, {"masses", {"t"}}};
    log_.note(text("PCAC mass {:.6g}, from t = {} to {}", mass, first_, last_));
  }

 private:
  SourceLoop loop_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  std::shared_ptr<const SourceKernels> source_kernels_;
  Log& log_;
  int slices_;
  int sources_;
  NoiseSeed seed_;
  std::optional<int> time_;
  int first_, last_;
  std::uint64_t trajectory_ = 0;
};

TREFOIL_NODE("pcac", Pcac);

}  // namespace
}  // namespace trefoil
