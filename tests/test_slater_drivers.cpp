// What the Monte Carlo tasks build on: orbitals against finite differences, and statistics against known series.
#include <random>

#include "../plugins/slater/drivers/statistics.hpp"
#include "support.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil/slater/orbitals.hpp"

namespace trefoil::test {
namespace {

/// x' = rho x + sqrt(1 - rho^2) noise has the variance 1, and its mean the variance (1 + rho) / (1 - rho) / n.
std::vector<double> autoregression(double rho, int count, double start, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> series(count);
  for (double& value : series) value = start = rho * start + std::sqrt(1 - rho * rho) * normal(random);
  return series;
}

TEST_SUITE_BEGIN("slater");

TEST_CASE("the derivatives of orbitals match finite differences") {
  const auto context = tested_context();
  const Json nodes = {{"trap", {{"type", "harmonic_trap"}, {"electrons", 84}, {"alpha", 0.7}}},
                      {"box", {{"type", "plane_waves"}, {"electrons", 33}, {"length", 5.5}}}};
  Graph graph(*context, {{{"version", 1}, {"nodes", nodes}, {"tasks", Json::array()}}});
  constexpr double step = 1e-4;
  std::vector<slater::Position> places(7, {0.3, -1.1, 0.8});
  for (int i = 0; i < 6; ++i) places[1 + i][i / 2] += i % 2 == 0 ? step : -step;
  const slater::Array<slater::Position> points(context->backend(), 7);
  points.write(places);

  for (const char* name : {"trap", "box"}) {
    const auto orbitals = graph.node<slater::Orbitals>(name);
    const std::size_t size = orbitals->count() * (orbitals->is_complex() ? 2 : 1);
    const slater::Array<double> values(context->backend(), 7 * size);
    const slater::Array<double> gradients(context->backend(), 3 * size);
    const slater::Array<double> laplacians(context->backend(), size);
    orbitals->evaluate({points.data(), 7}, {.values = values.data()});
    orbitals->evaluate({points.data(), 1}, {.gradients = gradients.data(), .laplacians = laplacians.data()});
    const std::vector<double> f = values.read();
    for (std::size_t j = 0; j < size; ++j) {
      double curvature = 0;
      for (int d = 0; d < 3; ++d) {
        const double ahead = f[(1 + 2 * d) * size + j];
        const double behind = f[(2 + 2 * d) * size + j];
        CHECK(std::abs(gradients.read()[d * size + j] - (ahead - behind) / (2 * step)) < 10 * step * step);
        curvature += (ahead - 2 * f[j] + behind) / (step * step);
      }
      CHECK(std::abs(laplacians.read()[j] - curvature) < 1e-6);  // Rounding leaves 1e-16 / step^2 for each term.
    }
  }
}

TEST_CASE("blocking finds the error of a correlated series, and knows when it cannot") {
  constexpr int count = 100000;
  for (const double rho : {0.0, 0.9}) {
    const slater::Estimate estimate = slater::blocked_mean(autoregression(rho, count, 0, 1));
    CHECK(estimate.reliable);
    // A hundred blocks leave the error uncertain by 7%.
    CHECK(std::abs(estimate.error / std::sqrt((1 + rho) / (1 - rho) / count) - 1) < 0.2);
  }
  CHECK_FALSE(slater::blocked_mean(autoregression(0.99, 500, 0, 1)).reliable);
  std::vector<double> frozen;  // Chains that never move tell no more than their first values.
  for (const double value : autoregression(0, 100, 0, 1)) frozen.insert(frozen.end(), 7, value);
  CHECK(std::abs(slater::blocked_mean(frozen, 100).error / 0.1 - 1) < 0.2);
  CHECK(slater::blocked_mean(std::vector(10, 2.5)).error == 0);
}

TEST_CASE("a series has equilibrated only long after its start is forgotten") {
  int early = 0;
  int late = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    for (const double start : {3.0, 100.0}) {
      const std::vector<double> series = autoregression(0.98, 3000, start, seed);  // It relaxes in 50 steps.
      early += slater::has_equilibrated(std::span(series).first(150)) ? 1 : 0;
      late += slater::has_equilibrated(series) ? 1 : 0;
    }
  }
  CHECK(early == 0);
  CHECK(late >= 36);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
