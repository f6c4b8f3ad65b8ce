// S = beta sum_x [(1 - 8 c1) sum_{d<e} (1 - Re tr P / 3) + c1 sum_{d != e} (1 - Re tr R_2x1 / 3)]
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/force_term.hpp"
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
      : kernels_(config.context().service<DynamicsKernels>()),
        own_gauge_(config.has("gauge") ? config.node<GaugeField>("gauge") : nullptr),
        beta_(config.get<double>("beta")),
        c1_(rectangle_coefficient(config.json().at("c1"))),
        weights_{beta_ * (1 - 8 * c1_), beta_ * c1_} {}

  Json definition() const override { return {{"type", "gauge_action"}, {"beta", beta_}, {"c1", c1_}}; }
  bool serves(const GaugeField& gauge) const override { return !own_gauge_ || &gauge == own_gauge_.get(); }
  double action(const GaugeField& gauge) override { return kernels_->loop_action(gauge.links(), weights_); }

  void add_force(const Field& force, const GaugeField& gauge, double weight) override {
    kernels_->add_loop_force(force, gauge.links(), {weight * weights_.plaquette, weight * weights_.rectangle});
  }

  std::size_t workspace(const GaugeField& gauge) const override {
    return border_bytes(gauge.link_space(), weights_.depth());
  }

 private:
  std::shared_ptr<const DynamicsKernels> kernels_;
  std::shared_ptr<const GaugeField> own_gauge_;
  double beta_;
  double c1_;
  LoopWeights weights_;
};

TREFOIL_NODE("gauge_action", GaugeAction);

}  // namespace
}  // namespace trefoil::forces
