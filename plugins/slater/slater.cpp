// The node "slater": a determinant of orbitals, and the options of its engines.
#include <nlohmann/json.hpp>

#include "trefoil/core/plugin.hpp"
#include "trefoil/slater/job_keys.hpp"
#include "trefoil/slater/orbitals.hpp"

namespace trefoil::slater {
namespace {

class Slater final : public Wavefunction {
 public:
  explicit Slater(const Config& config)
      : orbitals_(config.node<Orbitals>("orbitals")),
        options_(settle_delay(config, {.electrons = orbitals_->count(),
                                       .complex = orbitals_->is_complex(),
                                       .precision = config.get<Precision>("precision"),
                                       .recompute = config.find<int>("recompute"),
                                       .max_drift = config.find<double>("max_drift"),
                                       .portable = config.get<bool>("portable")})) {
    config.settle("recompute", *options_.recompute);
    config.settle("max_drift", *options_.max_drift);
  }

  const Orbitals& orbitals() const override { return *orbitals_; }
  const EngineOptions& options() const override { return options_; }

 private:
  std::shared_ptr<const Orbitals> orbitals_;
  EngineOptions options_;
};

TREFOIL_NODE("slater", Slater);

}  // namespace
}  // namespace trefoil::slater
