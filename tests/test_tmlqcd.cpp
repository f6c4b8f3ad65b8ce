// Outside values: what tmLQCD computed on a field that it wrote.
#include <fstream>

#include "support.hpp"

namespace trefoil::test {
namespace {

TEST_SUITE_BEGIN("tmlqcd");

TEST_CASE("the plaquette, the propagator's components and the correlator are tmLQCD's") {
  const Json values = Json::parse(std::ifstream(source_file("tests/data/tmlqcd_values.json")));
  REQUIRE(values["cases"].size() == 2);
  for (const Json& wanted : values["cases"]) {
    INFO(wanted["operator"].dump());
    Json job = {
        {"U", {{"type", "gauge_file"}, {"path", source_file(values["gauge"])}}},
        {"M", {{"type", "twisted_clover"}, {"gauge", "U"}}},
        {"solver", {{"type", "even_odd"}, {"tolerance", 1e-13}, {"solver", {{"type", "cg"}, {"precision", "half"}}}}}};
    job["M"].update(wanted["operator"]);
    Nodes nodes(tested_context(), job);
    const double plaquette = nodes.context().service<GaugeKernels>()->plaquette(nodes.gauge()->links());
    CHECK(std::abs(plaquette - values["plaquette"].get<double>()) < 1e-14);

    const auto b = make_fields(nodes.op()->space(), 12);
    const auto x = make_fields(nodes.op()->space(), 12);
    for (int source = 0; source < 12; ++source) fill_point(b[source], {}, source);
    for (const SolveResult& result : nodes.solver(nodes.op())->solve(x, b)) REQUIRE(result.converged);

    const Lattice& lattice = x[0].lattice();
    for (const Json& entry : wanted["propagator"]) {
      const auto site = lattice.find(entry["site"]);
      if (!site) continue;  // It is another rank's to check.
      const int component = 3 * entry["spin"].get<int>() + entry["colour"].get<int>();
      const Complex got = download(x[entry["source"]])[12 * lexicographic(*site, lattice.local()) + component];
      CHECK(std::abs(got - Complex(entry["value"][0], entry["value"][1])) < 1e-12);
    }
    std::vector<double> correlator(wanted["correlator"].size());
    for (const Field& solution : x) {
      const std::vector<Complex> slices = dot_by_time(solution, solution);
      for (std::size_t t = 0; t < correlator.size(); ++t) correlator[t] += slices.at(t).real();
    }
    for (std::size_t t = 0; t < correlator.size(); ++t) {
      CHECK(std::abs(correlator[t] / wanted["correlator"][t].get<double>() - 1) < 1e-11);
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
