// Spinless fermions in the trap V = 1/2 sum r^2, in the orbitals of a trap of frequency alpha:
//
//   phi(r) = h_l(s x) h_m(s y) h_n(s z),   s = sqrt(alpha),   h_n(q) = H_n(q) exp(-q^2 / 2) / sqrt(2^n n!)
#include <cmath>

#include "shells.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil/slater/for_each.hpp"
#include "trefoil/slater/orbitals.hpp"

namespace trefoil::slater {
namespace {

constexpr int most_shells = 32;

constexpr int shell_of(const QuantumNumbers& n) { return n[0] + n[1] + n[2]; }

struct HermiteFunctions {
  Points points;
  OrbitalRows rows;
  const QuantumNumbers* states;
  int count;
  double alpha;

  TREFOIL_ANYWHERE void operator()(std::size_t point, Team team) const {
    const Position r = points.first[point * points.stride];
    const double s = sqrt(alpha);
    const double q2 = alpha * (r[0] * r[0] + r[1] * r[1] + r[2] * r[2]);
    const double envelope = exp(-q2 / 2);

    // The functions and their derivatives in x, y and z, without the envelope.
    double h[3][most_shells + 1];
    double slope[3][most_shells];
    h[0][0] = h[1][0] = h[2][0] = 1;
    const int shells = shell_of(states[count - 1]) + 1;
    for (int n = 0; n < shells; ++n) {
      const double lowering = sqrt(2.0 * n);
      const double raising = 1 / sqrt(2.0 * (n + 1));
      for (int d = 0; d < 3; ++d) {
        const double below = n > 0 ? lowering * h[d][n - 1] : 0;
        slope[d][n] = s * (below - s * r[d] * h[d][n]);
        h[d][n + 1] = raising * (2 * s * r[d] * h[d][n] - below);
      }
    }

    for (int j = team.member; j < count; j += team.size) {
      const QuantumNumbers n = states[j];
      const double x = h[0][n[0]];
      const double y = h[1][n[1]];
      const double z = envelope * h[2][n[2]];
      if (rows.values != nullptr) rows.values[point * count + j] = x * y * z;
      if (rows.laplacians != nullptr)
        rows.laplacians[point * count + j] = alpha * (q2 - 2 * shell_of(n) - 3) * x * y * z;
      if (rows.gradients == nullptr) continue;
      rows.gradients[(3 * point + 0) * count + j] = slope[0][n[0]] * y * z;
      rows.gradients[(3 * point + 1) * count + j] = x * slope[1][n[1]] * z;
      rows.gradients[(3 * point + 2) * count + j] = x * y * slope[2][n[2]] * envelope;
    }
  }
};

struct TrapEnergy {
  const Position* positions;
  int electrons;
  double* energies;

  TREFOIL_ANYWHERE void operator()(std::size_t walker, Team /*team*/) const {
    double squares = 0;
    for (int e = 0; e < electrons; ++e) {
      for (const double x : positions[walker * electrons + e]) squares += x * x;
    }
    energies[walker] = squares / 2;
  }
};

class HarmonicTrap final : public Orbitals {
 public:
  explicit HarmonicTrap(const Config& config)
      : backend_(config.context().backend()),
        states_(backend_, closed_shells(config, 0, most_shells - 1, shell_of)),
        alpha_(config.get<double>("alpha")) {}

  int count() const override { return states_.size(); }
  bool is_complex() const override { return false; }

  /// <r^2> is E0 / (N alpha), and E0 / N tends to 3/4 (6 N)^(1/3).
  double extent() const override { return std::sqrt(std::cbrt(6.0 * count()) / (4 * alpha_)); }

  void evaluate(const Points& points, const OrbitalRows& rows) const override {
    for_each(*backend_, points.count, count(), HermiteFunctions{points, rows, states_.data(), count(), alpha_});
  }

  void potential(const Position* positions, int walkers, double* energies) const override {
    for_each(*backend_, walkers, 1, TrapEnergy{positions, count(), energies});
  }

 private:
  std::shared_ptr<Backend> backend_;
  Table<QuantumNumbers> states_;
  double alpha_;
};

TREFOIL_NODE("harmonic_trap", HarmonicTrap);

}  // namespace
}  // namespace trefoil::slater
