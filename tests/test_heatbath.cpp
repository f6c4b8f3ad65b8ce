// The quenched heatbath: against the reference plugin, and against known plaquettes.
#include <numeric>

#include "support.hpp"
#include "trefoil/core/run.hpp"

namespace trefoil::test {
namespace {

/// The mean plaquette after 20 sweeps of thermalisation.
double mean_plaquette(const Coordinate& extents, double beta, int sweeps, int overrelaxation) {
  const auto context = tested_context();
  const Json task = {{"type", "heatbath"},
                     {"gauge", {{"type", "gauge_start"}, {"lattice", extents}}},
                     {"beta", beta},
                     {"sweeps", 20 + sweeps},
                     {"overrelaxation", overrelaxation}};
  Graph graph(*context, {{{"version", 1}, {"tasks", Json::array({task})}}});
  const std::vector<double> history = run(graph).report["tasks"][0].at("plaquettes");
  return std::accumulate(history.begin() + 20, history.end(), 0.0) / sweeps;
}

TEST_SUITE_BEGIN("heatbath");

TEST_CASE("each update gives the reference's links, with and without halos") {
  for (const std::string& halos : halos_to_compare()) {
    for (const double beta : {0.0, 1.5, 6.0}) {
      for (int step = 0; step < 8; ++step) {
        INFO("beta ", beta, ", step ", step);
        const LinkUpdate update{step / 2, static_cast<Parity>(step % 2), step % 3 == 2, beta, {3, "test", 1}};
        Nodes tested(tested_context(halos), random_operator({6, 2, 4, 2}));
        Nodes reference(reference_context(), random_operator({6, 2, 4, 2}));
        for (Nodes* nodes : {&tested, &reference}) {
          nodes->context().service<GaugeKernels>()->update(nodes->gauge()->modify(), update);
        }
        CHECK(distance(tested.gauge()->links(), reference.gauge()->links()) < 1e-13);
      }
    }
  }
}

TEST_CASE("overrelaxation moves the links and keeps the action") {
  Nodes nodes(tested_context(), random_operator({4, 2, 4, 6}));
  const auto kernels = nodes.context().service<GaugeKernels>();
  const Field before(nodes.gauge()->links().space());
  copy(before, nodes.gauge()->links());
  kernels->update(nodes.gauge()->modify(), {2, Parity::odd, true, 6, {0, "test"}});
  CHECK(distance(nodes.gauge()->links(), before) > 0.2);
  CHECK(std::abs(kernels->plaquette(nodes.gauge()->links()) - kernels->plaquette(before)) < 1e-15);
}

TEST_CASE("the plaquette follows the strong- and the weak-coupling series") {
  // A plaquette's variance is about 1/18 at strong coupling; 200 sweeps of 1536 leave an error of 0.0004.
  CHECK(std::abs(mean_plaquette({4, 4, 4, 4}, 1, 200, 0) - (1.0 / 18 + 1.0 / 216)) < 0.0016);
  // 1 - 2 (1 - 1/V) / beta - 1.22 / beta^2, where the error is 0.00002.
  CHECK(std::abs(mean_plaquette({4, 4, 4, 4}, 100, 200, 1) - (1 - 0.02 * 255 / 256 - 0.000122)) < 0.0001);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
