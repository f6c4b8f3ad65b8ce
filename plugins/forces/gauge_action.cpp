// S = beta sum_x [(1 - 8 c1) sum_{d<e} (1 - Re tr P / 3) + c1 sum_{d != e} (1 - Re tr R_2x1 / 3)]
//
// With open boundaries, the loops through a cut link are left out, and those within a boundary slice weigh cg / 2.
#include <nlohmann/json.hpp>

#include "boundary_loops.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/field/shell_plan.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil::forces {
namespace {

double rectangle_coefficient(const Json& c1) {
  constexpr double symanzik = -1.0 / 12;
  constexpr double iwasaki = -0.331;
  if (c1.is_number()) return c1;
  return c1 == "symanzik" ? symanzik : c1 == "iwasaki" ? iwasaki : 0;
}

class GaugeAction final : public ForceTerm, public Defined {
 public:
  explicit GaugeAction(const Config& config)
      : config_(config),
        kernels_(config.context().service<DynamicsKernels>()),
        own_gauge_(config.has("gauge") ? config.node<GaugeField>("gauge") : nullptr),
        beta_(config.get<double>("beta")),
        c1_(rectangle_coefficient(config.json().at("c1"))),
        weights_{beta_ * (1 - 8 * c1_), beta_ * c1_} {}

  Json definition() const override {
    Json keys{{"type", "gauge_action"}, {"beta", beta_}, {"c1", c1_}};
    if (cg() != 1) keys["cg"] = cg();
    return keys;
  }

  void check_boundaries(const GaugeField& gauge) const override { boundary_coefficient(config_, "cg", gauge); }
  bool serves(const GaugeField& gauge) const override { return !own_gauge_ || &gauge == own_gauge_.get(); }
  /// A site of the last slice starts 3 plaquettes through a cut link, and 9 rectangles pass there for each such site.
  double action(const GaugeField& gauge) override {
    const double all = kernels_->loop_action(gauge.links(), weights_);
    if (!gauge.open()) return all;
    const auto sites = static_cast<double>(lexicographic({0, 0, 0, 1}, gauge.link_space().lattice->global()));
    return all - sites * (3 * weights_.plaquette + 9 * weights_.rectangle) +
           boundary(gauge).action(gauge.links(), scaled(cg() / 2 - 1));
  }

  void add_force(const Field& force, const GaugeField& gauge, double weight) override {
    kernels_->add_loop_force(force, gauge.links(), scaled(weight));
    if (gauge.open()) boundary(gauge).add_force(force, gauge.links(), scaled(weight * (cg() / 2 - 1)));
  }

  std::size_t workspace(const GaugeField& gauge) const override {
    const Space& links = gauge.link_space();
    return ShellPlan::table_bytes(*links.lattice, weights_.depth()) +
           std::max(ShellPlan::bytes(links, Reach::planes, weights_.depth()),
                    gauge.open() ? boundary(gauge).workspace() : 0);
  }

 private:
  BoundaryLoops boundary(const GaugeField& gauge) const { return {config_.context(), gauge.link_space()}; }
  double cg() const { return config_.find<double>("cg").value_or(1); }
  LoopWeights scaled(double factor) const { return {factor * weights_.plaquette, factor * weights_.rectangle}; }

  Config config_;
  std::shared_ptr<const DynamicsKernels> kernels_;
  std::shared_ptr<const GaugeField> own_gauge_;
  double beta_;
  double c1_;
  LoopWeights weights_;
};

TREFOIL_NODE("gauge_action", GaugeAction);

}  // namespace
}  // namespace trefoil::forces
