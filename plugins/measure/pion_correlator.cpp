// C(t) = sum_x tr S(x, t) S(x, t)^dagger, with S = M^-1 on a unit point source for each component. For domain walls,
// the same sum over the field in the middle of the fifth dimension is C5(t), and m_res(t) = C5(t) / C(t).
#include <nlohmann/json.hpp>

#include "point_correlator.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil {
namespace {

class PionCorrelator final : public Task {
 public:
  explicit PionCorrelator(const Config& config)
      : sources_(config),
        site_(source_site(config, sources_)),
        op_(config.node<Operator>("operator")),
        walls_(ability<FifthDimension>(*op_)),
        log_(config.context().log()) {}

  std::size_t workspace() const override { return sources_.workspace(); }
  std::size_t expected_workspace() const override { return sources_.expected_workspace(sources_.space().components); }

  void run(Json& report) override {
    std::vector<double> correlator;
    std::vector<double> midpoint;
    const auto fill = [&](int component, const Field& source) { fill_point(source, site_, component); };
    const auto add = [&](int /*component*/, const Field& solution) { add_squares(correlator, solution, site_); };
    const auto add_midpoint = [&](int /*component*/, const Field& x) {
      if (walls_ == nullptr) return;
      const Field middle(sources_.space());
      walls_->export_midpoint(middle, x);
      add_squares(midpoint, middle, site_);
    };
    const auto origin = [&](int /*component*/) { return site_[time_direction]; };
    sources_.run_by_slice(sources_.space().components, fill, add, report, origin, {.solution = add_midpoint});

    report["correlator"] = correlator;
    report["axes"]["correlator"] = {"t"};
    if (has_open_boundaries(*op_)) report["last_distance"] = std::ssize(correlator) - 2 - site_[time_direction];
    log_.note(walls_ != nullptr ? "   t  C(t)                m_res(t)" : "   t  C(t)");
    for (std::size_t t = 0; t < correlator.size(); ++t) {
      log_.note(text("{:4}  {:.12e}", t, correlator[t]) +
                (walls_ != nullptr ? text("  {:.6e}", midpoint[t] / correlator[t]) : ""));
    }
    if (walls_ == nullptr) return;
    report["midpoint"] = midpoint;
    for (std::size_t t = 0; t < correlator.size(); ++t) report["m_res"].push_back(midpoint[t] / correlator[t]);
    report["axes"]["midpoint"] = report["axes"]["m_res"] = {"t"};
  }

 private:
  SourceLoop sources_;
  Coordinate site_;
  OperatorPtr op_;
  const FifthDimension* walls_;  ///< Null for an operator in four dimensions.
  Log& log_;
};

TREFOIL_NODE("pion_correlator", PionCorrelator);

}  // namespace
}  // namespace trefoil
