// Stout smearing against tmLQCD, the reference plugin and finite differences. Under mpirun, the lattice grows with the
// grid.
#include "support.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/gauge/force_check.hpp"
#include "trefoil/gauge/force_term.hpp"

namespace trefoil::test {
namespace {

/// "V" has one step. "W" has three, whose rho needs the exponential to be squared, and "X" smears "W" in space.
Json stout_nodes() {
  const Coordinate grid = tested_context()->partition().grid.value_or(Coordinate{1, 1, 1, 1});
  Json nodes = random_operator({4 * grid[0], 2 * grid[1], 6 * grid[2], 2 * grid[3]}, {{"gauge", "W"}, {"csw", 1.0}});
  nodes.update(Json::parse(R"({
    "V": {"type": "stout", "gauge": "U", "rho": 0.129},
    "W": {"type": "stout", "gauge": "U", "rho": 0.15, "steps": 3},
    "X": {"type": "stout", "gauge": "W", "rho": 0.4, "steps": 2, "directions": "space"},
    "on V": {"type": "gauge_action", "gauge": "V", "beta": 1.9, "c1": "iwasaki"},
    "on W": {"type": "gauge_action", "gauge": "W", "beta": 5.6},
    "on X": {"type": "gauge_action", "gauge": "X", "beta": 5.6},
    "quarks": {"type": "determinant", "operator": "M", "solver": {"type": "cg", "tolerance": 1e-13}}
  })"));
  return nodes;
}

/// On the thin links, in two parts.
Field thin_force(Nodes& nodes, const std::string& name) {
  const GaugeField& u = *nodes.gauge();
  const auto term = term_on(nodes.node<ForceTerm>(name), u);
  term->refresh(u, {1, "test"});
  Field force(u.link_space());
  set_zero(force);
  for (const double weight : {0.25, 0.75}) term->add_force(force, u, weight);
  return force;
}

/// The mean over links of Re U_01 + 2 Im U_12, which is not gauge invariant.
double link_sum(const Field& links) {
  const std::vector<Complex> values = download(links);
  double sum = 0;
  for (std::size_t n = 0; n < values.size(); n += 9) sum += values[n + 1].real() + 2 * values[n + 5].imag();
  links.lattice().communicator().sum({&sum, 1});
  return sum / static_cast<double>(dimensions * volume(links.lattice().global()));
}

TEST_SUITE_BEGIN("stout");

TEST_CASE("smeared links are tmLQCD's") {
  struct Wanted {
    double rho;
    int steps;
    double plaquette, link_sum;
  };
  for (const Wanted wanted : {Wanted{0.1, 1, 0.8190533212506579, 0.0007614253734404701},
                              {0.1, 3, 0.9586249578062755, -0.0025736206935652534},
                              {0.1, 10, 0.9966203081650308, -0.003439848261368457},
                              {0.125, 6, 0.9939040537260903, -0.003473094735275262}}) {
    Nodes nodes(tested_context(),
                {{"U", {{"type", "gauge_file"}, {"path", source_file("tests/data/hmc_4x6x4x8_f64.ildg")}}},
                 {"V", {{"type", "stout"}, {"gauge", "U"}, {"rho", wanted.rho}, {"steps", wanted.steps}}}});
    const Field& links = nodes.gauge("V")->links();
    CHECK(std::abs(nodes.context().service<GaugeKernels>()->plaquette(links) - wanted.plaquette) < 1e-13);
    CHECK(std::abs(link_sum(links) - wanted.link_sum) < 1e-14);
  }
}

TEST_CASE("smeared links and their forces are the reference's") {
  Nodes reference(reference_context(), stout_nodes());
  for (const std::string& halos : halos_to_compare()) {
    Nodes tested(tested_context(halos), stout_nodes());
    for (const std::string name : {"V", "W", "X"}) {
      CHECK(distance(tested.gauge(name)->links(), reference.gauge(name)->links()) < 1e-13);
      CHECK(distance(thin_force(tested, "on " + name), thin_force(reference, "on " + name)) < 1e-13);
    }
  }
}

TEST_CASE("forces through smeared links agree with finite differences") {
  Nodes nodes(tested_context(), stout_nodes());
  GaugeField& u = *nodes.gauge();
  for (const std::string name : {"on V", "on W", "on X", "quarks"}) {
    const Field force = thin_force(nodes, name);
    const auto action = [&] { return term_on(nodes.node<ForceTerm>(name), u)->action(u); };
    const ForceCheck found =
        check_force(*nodes.context().service<DynamicsKernels>(), u, force, action, 2e-4, {2, "test"});
    INFO(name);
    CHECK(norm(force) > 2);  // Then the error is relative.
    CHECK(found.error < 1e-7);
  }
}

TEST_CASE("smearing in space leaves the links in time alone, and does not read them") {
  Json job = stout_nodes();
  job["V"]["directions"] = "space";
  Nodes nodes(tested_context(), job);
  const std::vector<Complex> before = download(nodes.gauge("V")->links());
  std::vector<Complex> thin = download(nodes.gauge()->links());
  const auto in_time = [](std::size_t n) { return n / 9 % dimensions == time_direction; };
  CHECK(before != thin);
  for (std::size_t n = 0; n < thin.size(); ++n) {
    if (in_time(n)) thin[n] = n % 9 % 4 == 0 ? 1 : 0;
  }
  upload(nodes.gauge()->modify(), thin);
  std::vector<Complex> wanted = before;
  for (std::size_t n = 0; n < thin.size(); ++n) {
    if (in_time(n)) wanted[n] = thin[n];
  }
  CHECK(download(nodes.gauge("V")->links()) == wanted);
}

TEST_CASE("an operator on smeared links follows the thin ones, and the smeared ones cannot be changed" *
          doctest::skip(tests_the_reference())) {
  Json other_job = stout_nodes();
  other_job["U"]["seed"] = 8;
  Nodes nodes(tested_context(), stout_nodes());
  Nodes other(tested_context(), other_job);
  const auto image = [](Nodes& of) { return applied(*of.op(), noise(of.op()->space(), 1)); };
  CHECK(distance(image(nodes), image(other)) > 0.1);
  upload(nodes.gauge()->modify(), download(other.gauge()->links()));
  CHECK(distance(image(nodes), image(other)) == 0);
  CHECK_THROWS_WITH_AS(nodes.gauge("X")->modify(), doctest::Contains("/nodes/X follows another"), InputError);
}

TEST_CASE("smearing and its force take the memory that they declare") {
  for (const std::string halos : {"", "xt"}) {
    for (const std::string name : {"V", "W", "X"}) {
      Nodes nodes(tested_context(halos), stout_nodes());
      const MemoryPool& pool = nodes.context().backend()->pool();
      const auto gauge = nodes.node<DerivedGaugeField>(name);
      const Field force_on_gauge = noise(gauge->link_space(), 1);
      const Field force = noise(gauge->link_space(), 2);
      gauge->links();
      const std::size_t held = pool.in_use();
      CHECK(pool.peak() <= held + gauge->derive_workspace());
      add_pulled_back(force, *nodes.gauge(), force_on_gauge, *gauge);
      CHECK(pool.peak() <= held + pulled_back_workspace(*gauge, *nodes.gauge()));
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
