// x += omega K r. Without K, a fixed number of steps is a fixed polynomial in A; with a solver as K, it is defect
// correction.
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

class Richardson final : public Iterative {
 public:
  explicit Richardson(const Binding& binding)
      : Iterative(binding, {.temporary = 2, .bounded_limit = 4}), omega_(binding.config.get<double>("relaxation")) {
    bind_preconditioner(binding.inner);
  }

  bool linear() const override { return stays_linear(); }
  bool hermitian() const override { return stays_hermitian(); }

 private:
  void iterate(const Batch& batch) override {
    const auto r = gather(batch, &Source::r);
    const auto z = precondition(r);
    axpby(omega_, z, 1.0, gather(batch, &Source::dx));
    record(batch, axpby_norm2(-omega_, apply(z), 1.0, r));
  }

  double omega_;
};

using RichardsonNode = IterativeNode<Richardson>;
TREFOIL_NODE("richardson", RichardsonNode);

}  // namespace
}  // namespace trefoil::krylov
