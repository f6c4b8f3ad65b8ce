// Communication-avoiding GCR. It builds q_j = (A K)^j r for j = 1 .. `restart` without a sum, and minimises |r| over
// them through their Gram matrix: two sums over ranks for the whole cycle.
#include <algorithm>

#include "projection.hpp"
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

class CaGcr final : public Iterative {
 public:
  explicit CaGcr(const Binding& binding)
      : Iterative(binding, {.temporary = (binding.nested ? 2 : 1) * cycle_length(binding)}),
        restart_(cycle_length(binding)) {
    bind_preconditioner(binding.inner);
  }

 private:
  void iterate(const Batch& batch) override {
    const int steps = std::min(restart_, iterations_left(*batch.front()));  // All sources have taken equally many.
    const auto r = gather(batch, &Source::r);
    std::vector<std::vector<Field>> z;
    std::vector<std::vector<Field>> q;
    for (int j = 0; j < steps; ++j) {
      z.push_back(precondition(j == 0 ? r : q.back()));
      q.push_back(apply(z.back()));
    }
    const auto images = interleave(q);
    const Coefficient a = project(images, images, r);
    combine(a, interleave(z), 1.0, gather(batch, &Source::dx));
    record(batch, combine(-a, images, 1.0, r), steps);
  }

  int restart_;
};

using CaGcrNode = IterativeNode<CaGcr>;
TREFOIL_NODE("ca_gcr", CaGcrNode);

}  // namespace
}  // namespace trefoil::krylov
