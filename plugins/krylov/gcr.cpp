// Generalised conjugate residuals. Each step makes q = A K r orthogonal to the earlier q, and takes it out of r.
// Then A Z = Q U, so the directions themselves need no orthogonalisation. K may vary.
#include "subspace.hpp"

namespace trefoil::krylov {
namespace {

class Gcr final : public Iterative {
 public:
  explicit Gcr(const Binding& binding)
      : Iterative(binding, {.temporary = 2 * cycle_length(binding)}), restart_(cycle_length(binding)) {
    bind_preconditioner(binding.inner);
  }

 private:
  struct Cycle : Subspace {
    std::vector<Complex> weights = {};  ///< 1 / |q|^2
  };

  void iterate(const Batch& batch) override {
    reserve_basis(batch);
    auto cycles = gather(batch, [](Source* source) { return Cycle{{source}}; });
    while (!cycles.empty()) {
      step(cycles);
      std::erase_if(cycles, [&](const Cycle& cycle) { return cycle.close(restart_); });
    }
  }

  void step(std::vector<Cycle>& cycles) const {
    const std::size_t k = cycles.front().z.size();
    const Batch batch = gather(cycles, &Cycle::source);
    const auto r = gather(batch, &Source::r);
    const auto z = binding().nested ? precondition(r) : make_fields(space(), r.size());
    if (!binding().nested) copy(z, r);

    const auto q = apply(z);
    std::optional<Scalars> overlaps;
    if (k > 0) overlaps = dots(all_bases(cycles), q);
    const Scalars qq = overlaps ? orthogonalise(q, cycles, *overlaps) : norm2(q);
    const Scalars qr = dot(q, r);
    const Reading reading({axpby_norm2(-(qr / qq), q, 1.0, r), qq, qr, overlaps.value_or(qq)});

    const std::vector<double> rr = reading.real_parts(0);
    const std::vector<Complex> squares = reading.values(1);
    const std::vector<Complex> projections = reading.values(2);
    const std::vector<Complex> products = reading.values(3);
    for (std::size_t i = 0; i < cycles.size(); ++i) {
      record(*batch[i], rr[i], rr[i]);
      Cycle& cycle = cycles[i];
      std::vector<Complex>& column = cycle.u.emplace_back(k + 1, 1.0);
      for (std::size_t j = 0; j < k; ++j) column[j] = products[i * k + j] * cycle.weights[j];
      cycle.z.push_back(z[i]);
      cycle.basis.push_back(q[i]);
      cycle.weights.push_back(ratio(1, squares[i]));
      cycle.g.push_back(projections[i] * cycle.weights[k]);
    }
  }

  /// q -= sum_j q_j (q_j^dagger q) / |q_j|^2, returning |q|^2.
  static Scalars orthogonalise(Fields q, const std::vector<Cycle>& cycles, const Scalars& overlaps) {
    std::vector<Complex> weights;
    for (const Cycle& cycle : cycles) weights.insert(weights.end(), cycle.weights.begin(), cycle.weights.end());
    Coefficient beta(weights);
    beta.numerator = overlaps;
    return combine(-beta, all_bases(cycles), 1.0, q);
  }

  int restart_;
};

using GcrNode = IterativeNode<Gcr>;
TREFOIL_NODE("gcr", GcrNode);

}  // namespace
}  // namespace trefoil::krylov
