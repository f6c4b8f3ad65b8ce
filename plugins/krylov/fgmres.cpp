// Flexible GMRES. Arnoldi's process gives A Z = V H with z_k = K v_k, and Givens rotations turn H into the triangle U
// and |r| e_0 into g, whose last entry is the residual. K may vary.
#include <cmath>

#include "subspace.hpp"

namespace trefoil::krylov {
namespace {

class Fgmres final : public Iterative {
 public:
  explicit Fgmres(const Binding& binding)
      : Iterative(binding, {.temporary = (binding.nested ? 2 : 1) * cycle_length(binding)}),
        restart_(cycle_length(binding)) {
    bind_preconditioner(binding.inner);
  }

 private:
  /// Takes (c, s) to (1, 0).
  struct Rotation {
    Complex c, s;

    void operator()(Complex& a, Complex& b) const {
      const Complex top = std::conj(c) * a + std::conj(s) * b;
      b = c * b - s * a;
      a = top;
    }
  };

  struct Cycle : Subspace {
    std::vector<Rotation> rotations = {};
  };

  void iterate(const Batch& batch) override {
    reserve_basis(batch);
    auto cycles =
        gather(batch, [](Source* source) { return Cycle{{.source = source, .basis = {source->r}, .g = {1.0}}}; });
    while (!cycles.empty()) {
      step(cycles);
      std::erase_if(cycles, [&](const Cycle& cycle) { return cycle.close(restart_); });
    }
  }

  void step(std::vector<Cycle>& cycles) const {
    const std::size_t length = cycles.front().basis.size();
    const auto z = precondition(gather(cycles, [](const Cycle& cycle) { return cycle.basis.back(); }));
    const auto w = apply(z);

    // Gram-Schmidt runs twice: the better K is, the more of w cancels against v_k.
    const auto v = all_bases(cycles);
    const Scalars first = dots(v, w);
    combine(-Coefficient(first), v, 1.0, w);
    const Scalars second = dots(v, w);
    const std::vector<double> ww = combine(-Coefficient(second), v, 1.0, w).read_real();
    axpby(gather(ww, [](double square) { return ratio(1, std::sqrt(square)); }), w, 0.0, w);

    const std::vector<Complex> h = first.read();
    const std::vector<Complex> corrections = second.read();
    for (std::size_t i = 0; i < cycles.size(); ++i) {
      Cycle& cycle = cycles[i];
      cycle.z.push_back(z[i]);
      cycle.basis.push_back(w[i]);
      std::vector<Complex>& column = cycle.u.emplace_back(length + 1, std::sqrt(ww[i]));
      for (std::size_t j = 0; j < length; ++j) column[j] = h[i * length + j] + corrections[i * length + j];
      const double rr = triangulate(cycle);
      record(*cycle.source, rr, rr);
    }
  }

  /// Rotates the newest column and g, and returns |r|^2.
  static double triangulate(Cycle& cycle) {
    std::vector<Complex>& column = cycle.u.back();
    const std::size_t k = cycle.rotations.size();
    for (std::size_t j = 0; j < k; ++j) cycle.rotations[j](column[j], column[j + 1]);
    const double size = std::hypot(std::abs(column[k]), std::abs(column[k + 1]));
    const Rotation rotation = size == 0 ? Rotation{0.0, 1.0} : Rotation{column[k] / size, column[k + 1] / size};
    cycle.rotations.push_back(rotation);
    cycle.g.emplace_back(0);
    rotation(column[k], column[k + 1]);
    rotation(cycle.g[k], cycle.g[k + 1]);
    return std::norm(cycle.g[k + 1]);
  }

  int restart_;
};

using FgmresNode = IterativeNode<Fgmres>;
TREFOIL_NODE("fgmres", FgmresNode);

}  // namespace
}  // namespace trefoil::krylov
