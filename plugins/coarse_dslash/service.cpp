#include "coarse_dslash.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::coarse_dslash {
namespace {

class DenseKernels final : public CoarseKernels {
 public:
  std::unique_ptr<Prolongator> prolongator(const Aggregation& aggregation, Precision storage) const override {
    return make_prolongator(aggregation, storage);
  }

  std::shared_ptr<CoarseHops> hops(const Space& space, int positive, Precision storage) const override {
    return make_hops(space, positive, storage);
  }

  std::unique_ptr<CoarseMatrix> matrix(std::shared_ptr<const CoarseHops> hops) const override {
    return make_matrix(std::move(hops));
  }

  bool inverts() const override { return true; }
};

TREFOIL_SERVICE(CoarseKernels::service, DenseKernels);

}  // namespace
}  // namespace trefoil::coarse_dslash
