// C(t) = sum_x tr S(x, t) S(x, t)^dagger, with S = M^-1 on a unit point source for each component at the origin.
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil {
namespace {

class PionCorrelator final : public Task {
 public:
  explicit PionCorrelator(const Config& config) : sources_(config), log_(config.context().log()) {
    if (sources_.space().sites != Sites::all) config.fail("operator", "a correlator needs an operator on all sites");
  }

  std::size_t workspace() const override { return sources_.workspace(); }
  std::size_t expected_workspace() const override { return sources_.expected_workspace(sources_.space().components); }

  void run(Json& report) override {
    std::vector<double> correlator(sources_.space().lattice->global()[time_direction]);
    const auto fill = [](int component, const Field& source) { fill_point(source, {}, component); };
    const auto add = [&](int /*component*/, const Field& solution) {
      const std::vector<Complex> slices = dot_by_time(solution, solution);
      for (std::size_t t = 0; t < slices.size(); ++t) correlator[t] += slices[t].real();
    };
    sources_.run_by_slice(sources_.space().components, fill, add, report);
    report["correlator"] = correlator;
    report["axes"]["correlator"] = {"t"};
    log_.note("   t  C(t)");
    for (std::size_t t = 0; t < correlator.size(); ++t) log_.note(text("{:4}  {:.12e}", t, correlator[t]));
  }

 private:
  SourceLoop sources_;
  Log& log_;
};

TREFOIL_NODE("pion_correlator", PionCorrelator);

}  // namespace
}  // namespace trefoil
