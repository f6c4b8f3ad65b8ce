// Cabibbo-Marinari updates of the links of one direction and parity, for the Wilson action. See GaugeKernels::update.
#pragma once

#include "su2.hpp"
#include "trefoil/field/philox.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/sdk/link_paths.hpp"

namespace trefoil {

/// X with the weight exp(alpha Re X_00).
TREFOIL_NOINLINE inline Su2<double> draw_su2(RandomStream stream, std::uint64_t site, int use, double alpha) {
  double x0 = 0;
  for (std::uint64_t trial = 0;; ++trial) {
    const auto u = uniform_pair(stream, site, use + 12 * (2 * trial + 1));
    double squared_acceptance = 0;

    if (alpha > 2) {  // Kennedy and Pendleton
      const auto v = uniform_pair(stream, site, use + 12 * (2 * trial + 2));
      const double cosine = cos(2 * M_PI * v[1]);
      x0 = 1 + (log(u[0]) + log(v[0]) * cosine * cosine) / alpha;
      squared_acceptance = (1 + x0) / 2;
    } else {  // Creutz
      x0 = 1 + log1p((1 - u[0]) * expm1(-2 * alpha)) / alpha;
      squared_acceptance = 1 - x0 * x0;
    }
    if (!(u[1] * u[1] > squared_acceptance)) break;  // NaN ends it too.
  }
  const auto u = uniform_pair(stream, site, use);
  const double radius = sqrt(1 - x0 * x0);
  const double z = 2 * u[0] - 1;
  const double transverse = radius * sqrt(1 - z * z);
  return {{x0, radius * z}, {transverse * cos(2 * M_PI * u[1]), transverse * sin(2 * M_PI * u[1])}};
}

/// U = g U for g in each of the three SU(2) subgroups in turn. The part of W = U staples in the subgroup is k V / 2,
/// with V in SU(2), and
///
///   heatbath         g = X V^dagger, where X has the weight exp(beta k Re X_00 / 3)
///   overrelaxation   g = V^dagger V^dagger
struct UpdateLinks {
  static constexpr int lanes = sdk::LinkPaths::lanes;
  static constexpr int gpu_registers = 168;
  using R = sdk::Simd<double, lanes>;
  using Matrix = sdk::LinkPaths::Matrix;

  sdk::LinkPaths paths;
  sdk::Geometry geometry;
  sdk::View<sdk::Double, 9> links;
  LinkUpdate update;

  /// The sum of the paths that close U_d(x) to a plaquette.
  TREFOIL_INLINE Matrix staples(sdk::Site<lanes> site, int part) const {
    const int d = update.direction;
    auto tip = paths.start(site, part);
    paths.walk(tip, d, +1);
    Matrix sum = sdk::zero<R, 9>();
    for (int n = 0; n < 6; ++n) {
      const int e = (d + 1 + n / 2) % dimensions;
      const int step = 1 - 2 * (n % 2);
      auto cursor = tip;
      const Matrix first = paths.walk(cursor, e, step);
      const Matrix two = multiply(first, paths.walk(cursor, d, -1));
      sum = sum + multiply(two, paths.walk(cursor, e, -step));
    }
    return sum;
  }

  TREFOIL_INLINE Su2<R> draw(sdk::Site<lanes> site, int part, int subgroup, R alpha) const {
    Su2<R> x{};
    for (int n = 0; n < lanes; ++n) {
      const std::uint64_t position = geometry.global_position(geometry.point(sdk::Site<1>{site.index + n}, part));
      const Su2<double> one = draw_su2(update.stream, position, 3 * update.direction + subgroup, sdk::lane(alpha, n));
      sdk::lane(x.a.re, n) = one.a.re;
      sdk::lane(x.a.im, n) = one.a.im;
      sdk::lane(x.b.re, n) = one.b.re;
      sdk::lane(x.b.im, n) = one.b.im;
    }
    return x;
  }

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int /*item*/) const {
    const int part = static_cast<int>(update.parity);
    const Matrix staple_sum = staples(site, part);
    Matrix u = links.load(site, update.direction);
    Matrix w = multiply(u, staple_sum);
    TREFOIL_UNROLL
    for (int subgroup = 0; subgroup < 3; ++subgroup) {
      const int i = subgroup / 2;
      const int j = subgroup == 0 ? 1 : 2;
      // The part of W in this subgroup is k V / 2. The tiny term makes V = 1 where k would be 0.
      sdk::Cx<R> a = w[4 * i] + conj(w[4 * j]);
      a.re += 1e-100;
      const sdk::Cx<R> b = w[3 * i + j] - conj(w[3 * j + i]);
      const R k = sdk::square_root(norm2(sdk::Vec<R, 2>{{a, b}}).re);
      const Su2<R> v_dagger{sdk::reciprocal(k) * conj(a), -sdk::reciprocal(k) * b};
      const Su2<R> x =
          update.overrelax ? v_dagger : draw(site, part, subgroup, sdk::max(update.beta / 3 * k, R{} + 1e-100));
      const Su2<R> g{subtract_conj_product(x.a * v_dagger.a, v_dagger.b, x.b),
                     add_conj_product(x.a * v_dagger.b, v_dagger.a, x.b)};
      rotate_rows(u, g, i, j);
      rotate_rows(w, g, i, j);
    }
    links.store(site, u, update.direction);
  }
};

}  // namespace trefoil
