// Minimal residual: each step goes along z = K r, `relaxation` times as far as minimises |r|.
#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

class Mr final : public Iterative {
 public:
  explicit Mr(const Binding& binding)
      : Iterative(binding, {.temporary = binding.nested ? 2 : 1, .bounded_limit = 4}),
        relaxation_(binding.config.get<double>("relaxation")) {
    bind_preconditioner(binding.inner);
  }

 private:
  void iterate(const Batch& batch) override {
    const auto r = gather(batch, &Source::r);
    const auto z = precondition(r);
    const auto w = make_fields(space(), batch.size());
    const Scalars ww = apply_update(1.0, z, 0.0, w);
    Coefficient alpha = dot(w, r) / ww;
    alpha.factors = {relaxation_};
    axpby(alpha, z, 1.0, gather(batch, &Source::dx));
    record(batch, axpby_norm2(-alpha, w, 1.0, r));
  }

  double relaxation_;
};

using MrNode = IterativeNode<Mr>;
TREFOIL_NODE("mr", MrNode);

}  // namespace
}  // namespace trefoil::krylov
