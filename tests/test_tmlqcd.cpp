// Outside values: what tmLQCD computed on a field that it wrote, and on two public ones.
#include <cstdlib>
#include <fstream>

#include "support.hpp"

namespace trefoil::test {
namespace {

Json tmlqcd_values() { return Json::parse(std::ifstream(source_file("tests/data/tmlqcd_values.json"))); }

void compare_propagator(Nodes& nodes, const Json& wanted) {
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

void compare_eigenvalues(const Json& nodes, const Json& wanted) {
  const Json task = {{"type", "eigenvalues"},
                     {"operator", {{"type", "normal"}, {"operator", "M"}}},
                     {"eigensolver", {{"type", "lanczos"}, {"count", wanted.size()}, {"chebyshev", 15}}}};
  const auto context = tested_context();
  Graph graph(*context, {{{"version", 1}, {"nodes", nodes}, {"tasks", Json::array({task})}}});
  graph.load();
  Json report;
  graph.tasks().front()->run(report);
  REQUIRE(report["eigenvalues"].size() == 8);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    CHECK(std::abs(report["eigenvalues"][i].get<double>() - wanted[i].get<double>()) < 1e-13);
  }
}

void compare_with_tmlqcd(const std::string& gauge_file, const Json& values) {
  REQUIRE(values["cases"].size() == 2);
  for (const Json& wanted : values["cases"]) {
    INFO(wanted["operator"].dump());
    Json job = {
        {"U", {{"type", "gauge_file"}, {"path", gauge_file}}},
        {"M", {{"type", "twisted_clover"}, {"gauge", "U"}}},
        {"solver", {{"type", "even_odd"}, {"tolerance", 1e-13}, {"solver", {{"type", "cg"}, {"precision", "half"}}}}}};
    job["M"].update(wanted["operator"]);
    Nodes nodes(tested_context(), job);
    const double plaquette = nodes.context().service<GaugeKernels>()->plaquette(nodes.gauge()->links());
    CHECK(std::abs(plaquette - values["plaquette"].get<double>()) < 1e-14);
    compare_propagator(nodes, wanted);
    compare_eigenvalues(job, wanted["eigenvalues"]);
  }
}

const char* public_folder() noexcept {
  const char* folder = std::getenv("TREFOIL_TEST_DATA");
  return folder != nullptr && *folder != '\0' ? folder : nullptr;
}

void compare_on_public_field(const std::string& name) {
  compare_with_tmlqcd(text("{}/{}", public_folder(), name), tmlqcd_values()["public"].at(name));
}

TEST_SUITE_BEGIN("tmlqcd");

TEST_CASE("the plaquette, the propagator's components, the correlator and the eigenvalues are tmLQCD's") {
  const Json values = tmlqcd_values();
  compare_with_tmlqcd(source_file(values["gauge"]), values);
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("tmlqcd_public");

TEST_CASE("the values on a public 4x4x4x4 field are tmLQCD's" * doctest::skip(public_folder() == nullptr)) {
  compare_on_public_field("ddalphaamg_b6.0_4444.bin");
}

TEST_CASE("the values on a public 8x8x8x8 field are tmLQCD's" *
          doctest::skip(public_folder() == nullptr || tests_the_reference())) {
  compare_on_public_field("ddalphaamg_b6.0_8888.bin");
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
