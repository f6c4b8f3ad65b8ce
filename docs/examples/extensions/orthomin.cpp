// Orthomin(2). Each step minimises |r| along p = K r - beta p, where beta makes q = A p orthogonal to the last q.
// The base adds batches, mixed precision, the preconditioner K, stopping and the true residual.
#include "trefoil/krylov/iterative.hpp"

namespace {

using namespace trefoil;
using namespace trefoil::krylov;

class Orthomin final : public Iterative {
 public:
  explicit Orthomin(const Binding& binding) : Iterative(binding, {.kept = 2, .temporary = 2}) {
    bind_preconditioner(binding.inner);
  }

 private:
  void restart(Source& source, const Field& residual) override {
    Iterative::restart(source, residual);
    set_zero(source.kept);  // Then beta is 0 / 0, which a Coefficient takes as 0.
  }

  void iterate(const Batch& batch) override {
    const auto r = gather(batch, &Source::r);
    const auto p = kept(batch, 0);
    const auto q = kept(batch, 1);
    const auto z = precondition(r);
    const auto w = apply(z);
    const Coefficient beta = dot(q, w) / norm2(q);
    axpby(1.0, z, -beta, p);
    const Scalars qq = axpby_norm2(1.0, w, -beta, q);
    const Coefficient alpha = dot(q, r) / qq;
    axpby(alpha, p, 1.0, gather(batch, &Source::dx));
    record(batch, axpby_norm2(-alpha, q, 1.0, r));
  }
};

using OrthominNode = IterativeNode<Orthomin>;
TREFOIL_NODE("orthomin", OrthominNode);

}  // namespace
