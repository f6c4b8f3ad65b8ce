// Gaussian and momentum smearing of quark fields. The formula is in service/quark_sources.hpp.
#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/measure/quark_smearing.hpp"
#include "trefoil/service/quark_sources.hpp"

namespace trefoil::hadrons {
namespace {

class GaussianSmearing final : public QuarkSmearing {
 public:
  explicit GaussianSmearing(const Config& config)
      : config_(config),
        gauge_(config.node<GaugeField>("gauge")),
        kernels_(config.context().service<SourceKernels>()),
        steps_{config.get<double>("alpha"), config.get<int>("steps"), {}, config.get<Precision>("precision")} {
    for (int d = 0; d < time_direction; ++d) steps_.momentum[d] = config.get<double>(text("momentum/{}", d));
  }

  void require_fit(const Space& space) const override {
    const Lattice& own = *gauge_->link_space().lattice;
    if (*space.lattice != own || space.sites != Sites::all || space.components % 3 != 0) {
      config_.fail("gauge", text("these links smear colour vectors on all sites of {}, and are used on {}; name the "
                                 "operator's gauge field, or one that is derived from it",
                                 to_string(own.global()), to_string(space)));
    }
    if (steps_.precision == Precision::single && space.components % 12 != 0) {
      config_.fail("precision", text("single serves spinors, and not {} components; use double", space.components));
    }
  }

  void apply(Fields psi, std::optional<int> time) const override {
    kernels_->smear(psi, gauge_->links(), steps_, time);
  }

  std::size_t workspace(const Space& space, std::size_t fields) const override {
    return kernels_->smear_workspace(space, fields, steps_);
  }

  std::uint64_t version() const override { return gauge_->version(); }

 private:
  Config config_;
  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const SourceKernels> kernels_;
  GaussianSteps steps_;
};

TREFOIL_NODE("gaussian_smearing", GaussianSmearing);

}  // namespace
}  // namespace trefoil::hadrons
