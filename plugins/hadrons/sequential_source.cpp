// eta_k = W exp(2 pi i n (x - x0) / L) Gamma W S_k on one time slice, for the columns of another propagator.
#include "quarks.hpp"
#include "sink.hpp"
#include "spin.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::hadrons {
namespace {

class SequentialSource final : public DeviceSource {
 public:
  explicit SequentialSource(const Config& config)
      : config_(config),
        quark_(config.node<QuarkPropagator>("quark")),
        columns_(quark_->columns(nullptr)),
        sink_(config, *quark_, "momentum", "smearing"),
        gamma_(gamma_at(config, "gamma").matrix),
        kernels_(config.context().service<DynamicsKernels>()) {}

  int count(const Space& space) const override {
    const int fields = quark_->source().count(quark_->space());
    if (space.components == 12 && space == quark_->space()) return fields;
    config_.fail("quark", text("this quark has {}, and the source is used for {}; both need spinors on one lattice",
                               to_string(quark_->space()), to_string(space)));
  }

  SourceStructure structure(const Space& space) const override {
    count(space);
    SourceStructure made = quark_->source().structure(space);
    made.smeared = made.smeared || config_.has("smearing");
    for (int d = 0; made.noise_momentum && d < time_direction; ++d) (*made.noise_momentum)[d] += sink_.momentum()[d];
    return made;
  }

  SourceAnchor anchor(const Space& space) const override { return quark_->source().anchor(space); }

  std::size_t fill_workspace(const Space& /*space*/) const override {
    return std::max(columns_->workspace(), sink_.workspace());
  }

 private:
  void make(int number, const Field& b) const override {
    const Coordinate origin = anchor(b.space()).origin;
    kernels_->multiply_spin(b, gamma_, columns_->current()[number]);
    sink_.smear_slice(b, origin);
    sink_.make_source(b, origin, {});
  }

  Config config_;
  std::shared_ptr<QuarkPropagator> quark_;
  std::shared_ptr<Columns> columns_;
  Sink sink_;
  SpinMatrix gamma_;
  std::shared_ptr<const DynamicsKernels> kernels_;
};

TREFOIL_NODE("sequential_source", SequentialSource);

}  // namespace
}  // namespace trefoil::hadrons
