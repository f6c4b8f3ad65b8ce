// Free spinless fermions in a periodic cube of side L: phi(r) = exp(i k . r), with k = 2 pi n / L.
#include <cmath>

#include "shells.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil/slater/for_each.hpp"
#include "trefoil/slater/orbitals.hpp"

namespace trefoil::slater {
namespace {

constexpr int most_periods = 12;

constexpr int square_of(const QuantumNumbers& n) { return n[0] * n[0] + n[1] * n[1] + n[2] * n[2]; }

struct Waves {
  Points points;
  OrbitalRows rows;
  const QuantumNumbers* states;
  int count;
  double unit;  ///< 2 pi / L

  TREFOIL_ANYWHERE void operator()(std::size_t point, Team team) const {
    const Position r = points.first[point * points.stride];
    for (int j = team.member; j < count; j += team.size) {
      const auto put = [&](double* to, std::size_t row, double re, double im) {
        if (to == nullptr) return;
        to[2 * (row * count + j)] = re;
        to[2 * (row * count + j) + 1] = im;
      };
      const QuantumNumbers n = states[j];
      const double angle = unit * (n[0] * r[0] + n[1] * r[1] + n[2] * r[2]);
      const double re = cos(angle);
      const double im = sin(angle);
      const double k2 = unit * unit * square_of(n);
      put(rows.values, point, re, im);
      for (int d = 0; d < 3; ++d) put(rows.gradients, 3 * point + d, -unit * n[d] * im, unit * n[d] * re);
      put(rows.laplacians, point, -k2 * re, -k2 * im);
    }
  }
};

class PlaneWaves final : public Orbitals {
 public:
  explicit PlaneWaves(const Config& config)
      : backend_(config.context().backend()),
        states_(backend_, closed_shells(config, -most_periods, most_periods, square_of)),
        length_(config.get<double>("length")) {}

  int count() const override { return states_.size(); }
  bool is_complex() const override { return true; }
  double extent() const override { return length_; }

  void evaluate(const Points& points, const OrbitalRows& rows) const override {
    for_each(*backend_, points.count, count(), Waves{points, rows, states_.data(), count(), 2 * M_PI / length_});
  }

  void potential(const Position* /*positions*/, int walkers, double* energies) const override {
    backend_->fill_bytes(energies, 0, walkers * sizeof(double));
  }

 private:
  std::shared_ptr<Backend> backend_;
  Table<QuantumNumbers> states_;
  double length_;
};

TREFOIL_NODE("plane_waves", PlaneWaves);

}  // namespace
}  // namespace trefoil::slater
