// APE and HYP smearing, as gauge fields that follow another. One step of each is in service/ape.hpp.
#include "trefoil/service/ape.hpp"

#include <nlohmann/json.hpp>

#include "repeated_smearing.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/halo.hpp"

namespace trefoil {
namespace {

/// A link of zeros has no projection.
void require_periodic_directions(const Config& config, const GaugeField& gauge) {
  if (!gauge.open() || directions_of(config) < dimensions) return;
  config.fail("gauge", R"(these links have open boundaries; give "directions": "space", or use stout)");
}

class Ape final : public RepeatedSmearing {
 public:
  explicit Ape(const Config& config)
      : RepeatedSmearing(config),
        kernels_(config.context().service<ApeKernels>()),
        step_{config.get<double>("alpha"), directions_of(config)} {
    require_periodic_directions(config, *this);
  }

 private:
  void smear(const Field& v, const Field& u) const override { kernels_->ape(v, u, step_); }
  std::size_t step_workspace() const override { return border_bytes(link_space(), 1); }

  std::shared_ptr<const ApeKernels> kernels_;
  ApeStep step_;
};

HypStep hyp_step_of(const Config& config) {
  const int levels = directions_of(config) - 1;
  if (!config.has("alpha")) config.settle("alpha", levels == 3 ? Json{0.75, 0.6, 0.3} : Json{0.6, 0.3});
  HypStep step{config.json().at("alpha").get<std::vector<double>>()};
  if (std::ssize(step.alpha) != levels) {
    config.fail("alpha", text(R"(with "directions": "{}", HYP has {} levels; give {} weights, the outermost first)",
                              config.get<std::string>("directions"), levels, levels));
  }
  return step;
}

class Hyp final : public RepeatedSmearing {
 public:
  explicit Hyp(const Config& config)
      : RepeatedSmearing(config), kernels_(config.context().service<ApeKernels>()), step_(hyp_step_of(config)) {
    require_periodic_directions(config, *this);
  }

 private:
  void smear(const Field& v, const Field& u) const override { kernels_->hyp(v, u, step_); }

  std::size_t step_workspace() const override {
    const std::size_t inner_fields = 3 * (step_.alpha.size() - 1);
    if (!link_space().lattice->has_halos()) return inner_fields * link_space().bytes();
    return link_space().bytes() + (inner_fields + 1) * border_bytes(link_space(), 1);
  }

  std::shared_ptr<const ApeKernels> kernels_;
  HypStep step_;
};

TREFOIL_NODE("ape", Ape);
TREFOIL_NODE("hyp", Hyp);

}  // namespace
}  // namespace trefoil
