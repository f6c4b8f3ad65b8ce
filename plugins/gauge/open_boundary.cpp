// Open boundaries in time, on links that have none.
#include "trefoil/gauge/open_boundary.hpp"

#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"

namespace trefoil {
namespace {

class OpenBoundary final : public DerivedGaugeField, public ForcePullBack {
 public:
  explicit OpenBoundary(const Config& config) : DerivedGaugeField(config, TimeBoundary::open) {}

  std::size_t derive_workspace() const override { return 0; }
  std::size_t pull_back_workspace() const override { return 0; }

  /// A force is proportional to its link, and so is zero on those that are cut.
  void pull_back(const Field& force_on_u, const Field& force_on_v) const override {
    axpby(1.0, force_on_v, 1.0, force_on_u);
  }

 private:
  void derive(const Field& v, const Field& u) const override {
    copy(v, u);
    cut_time_links(v);
  }
};

TREFOIL_NODE("open_boundary", OpenBoundary);

}  // namespace
}  // namespace trefoil
