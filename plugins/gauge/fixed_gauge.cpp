// Links in Landau or Coulomb gauge, as a gauge field that follows another.
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/service/gauge_fixing.hpp"
#include "unit_matrices.hpp"

namespace trefoil {
namespace {

class FixedGauge final : public DerivedGaugeField, public FixesGauge {
 public:
  explicit FixedGauge(const Config& config)
      : DerivedGaugeField(config),
        context_(config.context()),
        kernels_(context_.service<GaugeFixingKernels>()),
        directions_(config.get<std::string>("condition") == "coulomb" ? time_direction : dimensions),
        tolerance_(config.get<double>("tolerance")),
        omega_(config.get<double>("omega")),
        max_sweeps_(config.get<int>("max_sweeps")) {}

  std::size_t derive_workspace() const override {
    return rotation_space().bytes() + border_bytes(rotation_space(), 1) + border_bytes(link_space(), 1);
  }

  /// Adds what the last fixing reached.
  void describe(Json& report) const override {
    GaugeField::describe(report);
    if (!reached_) return;
    report["sweeps"] = sweeps_;
    report["functional"] = reached_->functional;
    report["violation"] = reached_->violation;
  }

 private:
  Space rotation_space() const { return {link_space().backend, link_space().lattice, 9}; }

  void derive(const Field& v, const Field& u) const override {
    constexpr int sweeps_per_test = 10;
    const Field g(rotation_space());
    fill_unit(g);
    for (sweeps_ = 0; !holds(g, u);) {
      const int count = std::min(sweeps_per_test, max_sweeps_ - sweeps_);
      kernels_->relax(g, u, {directions_, omega_, count});
      sweeps_ += count;
    }
    kernels_->transform(v, g, u);
  }

  /// Throws if the condition does not hold, and no further sweep can make it.
  bool holds(const Field& g, const Field& u) const {
    const GaugeCondition now = kernels_->condition(g, u, directions_);
    if (!std::isfinite(now.violation)) throw std::runtime_error(path() + ": the links to be fixed hold NaN");
    reached_ = now;
    if (now.violation <= tolerance_) return true;
    if (sweeps_ == max_sweeps_) {
      throw NotConverged(
          text("{}: the gauge condition is violated by {:.2e} after {} sweeps, and the tolerance is "
               "{:.2e}; raise `max_sweeps`, or try another `omega`",
               path(), now.violation, sweeps_, tolerance_));
    }
    if (context_.log().wants_progress()) {
      context_.log().progress(text("gauge fixing: sweep {}, violation {:.2e}", sweeps_, now.violation));
    }
    return false;
  }

  Context& context_;
  std::shared_ptr<const GaugeFixingKernels> kernels_;
  int directions_;
  double tolerance_;
  double omega_;
  int max_sweeps_;
  mutable int sweeps_ = 0;
  mutable std::optional<GaugeCondition> reached_;
};

TREFOIL_NODE("fixed_gauge", FixedGauge);

}  // namespace
}  // namespace trefoil
