// BiCGStab, preconditioned from the right. A source keeps p and the shadow residual, and carries rho = shadow^dagger r.
#include <cmath>

#include "trefoil/krylov/iterative.hpp"

namespace trefoil::krylov {
namespace {

class BiCgStab final : public Iterative {
 public:
  explicit BiCgStab(const Binding& binding) : Iterative(binding, {.kept = 2, .temporary = binding.nested ? 4 : 2}) {
    bind_preconditioner(binding.inner, Need::linear);
  }

 private:
  void restart(Source& source, const Field& residual) override {
    Iterative::restart(source, residual);
    for (const Field& field : source.kept) copy(field, source.r);
    source.carried = 1;
  }

  void iterate(const Batch& batch) override {
    const auto r = gather(batch, &Source::r);
    const auto p = kept(batch, 0);
    const auto shadow = kept(batch, 1);
    const std::vector<Complex> rho = gather(batch, &Source::carried);

    const auto y = precondition(p);
    const auto v = apply(y);
    const Scalars shadow_v = dot(shadow, v);
    Coefficient step(rho);
    step.denominator = shadow_v;
    axpby(-step, v, 1.0, r);  // the textbook's s

    const auto z = precondition(r);
    const auto t = make_fields(space(), batch.size());
    const Scalars tt = apply_update(1.0, z, 0.0, t);
    const std::vector<Complex> omega = ratios(dot(t, r).read(), tt.read());
    const std::vector<Complex> alpha = ratios(rho, shadow_v.read());
    combine(interleave<Complex>({alpha, omega}), interleave<Field>({y, z}), 1.0, gather(batch, &Source::dx));
    const Scalars next_rr = axpby_norm2(-Coefficient(omega), t, 1.0, r);
    const std::vector<Complex> next_rho = dot(shadow, r).read();
    const std::vector<double> rr = next_rr.read_real();

    std::vector<Complex> beta;
    std::vector<Complex> weights;  // p = r + beta (p - omega v)
    for (std::size_t i = 0; i < batch.size(); ++i) {
      Source& source = *batch[i];
      const Complex growth = ratio(next_rho[i], rho[i]);
      beta.push_back(growth * ratio(alpha[i], omega[i]));
      weights.insert(weights.end(), {1.0, -beta[i] * omega[i]});
      // Breakdown: r has become orthogonal to the shadow, as it does after one step from a point source.
      source.due = omega[i] == 0.0 || std::abs(growth) < 10 * epsilon(space().precision) * std::sqrt(rr[i] / source.rr);
      source.carried = next_rho[i];
      record(source, rr[i], rr[i]);
    }
    combine(weights, interleave<Field>({r, v}), beta, p);
  }

  static std::vector<Complex> ratios(std::vector<Complex> a, const std::vector<Complex>& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = ratio(a[i], b[i]);
    return a;
  }
};

using BiCgStabNode = IterativeNode<BiCgStab>;
TREFOIL_NODE("bicgstab", BiCgStabNode);

}  // namespace
}  // namespace trefoil::krylov
