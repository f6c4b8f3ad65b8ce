// APE, HYP, flowed and gauge-fixed links, and the observables on them. Under mpirun, the lattice grows with the grid.
#include <numeric>

#include "support.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/service/dynamics.hpp"
#include "trefoil/service/gauge_fixing.hpp"
#include "trefoil/service/gauge_observables.hpp"

namespace trefoil::test {
namespace {

/// On a hot field, alpha = 1 leaves matrices with any phase and with small singular values to be projected. The steps
/// of 0.1 need the exponential to be squared.
Json smearings() {
  return Json::parse(R"([
    {"type": "ape", "alpha": 0.5, "steps": 2},
    {"type": "ape", "alpha": 1},
    {"type": "ape", "alpha": 0.7, "directions": "space"},
    {"type": "hyp", "alpha": [0.7, 0.5, 0.2]},
    {"type": "hyp", "directions": "space", "steps": 2},
    {"type": "flowed", "until": 0.25, "step": 0.1},
    {"type": "flowed", "until": 0.04, "directions": "space"},
    {"type": "flowed", "until": 0.1, "step": 0.1, "action": "symanzik"},
    {"type": "flowed", "until": 0.02, "action": "symanzik", "directions": "space"},
    {"type": "flowed", "until": 0.1, "step": 0.1, "tolerance": 0.003},
    {"type": "flowed", "until": 0.1, "step": 0.05, "tolerance": 0.003, "directions": "space"}
  ])");
}

/// A hot field "U", and "V", which follows it.
Json derived_from_hot(Json node) {
  const Coordinate grid = tested_context()->partition().grid.value_or(Coordinate{1, 1, 1, 1});
  const Coordinate extents{4 * grid[0], 2 * grid[1], 6 * grid[2], 2 * grid[3]};
  if (!node.contains("gauge")) node["gauge"] = "U";
  return {{"U", random_operator(extents)["U"]}, {"V", node}};
}

/// Its parent is smooth, so that few sweeps are needed.
Json gauge_fixed(const char* condition, double tolerance) {
  const Json smooth{{"type", "stout"}, {"gauge", "U"}, {"rho", 0.12}, {"steps", 8}};
  return {{"type", "fixed_gauge"}, {"gauge", smooth}, {"condition", condition}, {"tolerance", tolerance}};
}

/// All that is gauge invariant, as means over sites.
std::vector<Complex> invariants(Context& context, const Field& links) {
  const auto observables = context.service<GaugeObservables>();
  const CloverSums sums = observables->clover_sums(links);
  const Coordinate& extents = links.lattice().global();
  const double slice = extents[0] * extents[1] * extents[2];
  std::vector<Complex> values;
  for (const auto& slices : {sums.plaquette, sums.energy, sums.charge, sums.spatial_plaquette, sums.spatial_energy}) {
    for (const double value : slices) values.emplace_back(value / slice);
  }
  for (int d = 0; d < dimensions; ++d) values.push_back(observables->polyakov_loop(links, d));
  return values;
}

void check_equal(const std::vector<Complex>& got, const std::vector<Complex>& wanted) {
  REQUIRE(got.size() == wanted.size());
  for (std::size_t n = 0; n < got.size(); ++n) CHECK(std::abs(got[n] - wanted[n]) < 1e-13);
}

TEST_SUITE_BEGIN("flow");

TEST_CASE("smeared, flowed and gauge-fixed links are the reference's") {
  Json cases = smearings();
  cases.push_back(gauge_fixed("landau", 1e-3));
  cases.push_back(gauge_fixed("coulomb", 1e-3));
  for (const Json& node : cases) {
    Nodes reference(reference_context(), derived_from_hot(node));
    for (const std::string& halos : halos_to_compare()) {
      Nodes tested(tested_context(halos), derived_from_hot(node));
      INFO(node.dump(), " with halos in ", halos);
      CHECK(distance(tested.gauge("V")->links(), reference.gauge("V")->links()) < 1e-12);
    }
  }
}

TEST_CASE("the clover's sums and the Polyakov loops are the reference's") {
  const Json job = derived_from_hot({{"type", "stout"}, {"rho", 0.1}});
  Nodes reference(reference_context(), job);
  for (const std::string& halos : halos_to_compare()) {
    Nodes tested(tested_context(halos), job);
    check_equal(invariants(tested.context(), tested.gauge("V")->links()),
                invariants(reference.context(), reference.gauge("V")->links()));
  }
}

TEST_CASE("a centre element on one slice turns the Polyakov loop, and no smearing moves such links") {
  const Complex centre = std::polar(1.0, 2 * M_PI / 3);
  for (const Json& node : smearings()) {
    Json job = derived_from_hot(node);
    job["U"]["start"] = "cold";
    Nodes nodes(tested_context(), job);
    const Lattice& lattice = *nodes.gauge()->link_space().lattice;
    std::vector<Complex> links = download(nodes.gauge()->links());
    for (std::size_t n = 0; n < links.size(); ++n) {
      const Coordinate x = coordinate_at(static_cast<std::int64_t>(n / 36), lattice.local());
      if (n / 9 % dimensions == time_direction && lattice.origin()[3] + x[3] == 1) links[n] *= centre;
    }
    upload(nodes.gauge()->modify(), links);
    INFO(node.dump());
    CHECK(distance(nodes.gauge("V")->links(), nodes.gauge()->links()) < 1e-14);
    const auto observables = nodes.context().service<GaugeObservables>();
    CHECK(std::abs(observables->polyakov_loop(nodes.gauge()->links(), time_direction) - centre) < 1e-14);
    CHECK(std::abs(observables->polyakov_loop(nodes.gauge()->links(), 0) - 1.0) < 1e-14);
  }
}

/// The mean over sites of tr (D^dagger D) / 3, for D = sum_d A_d(x) - A_d(x - d) and A = TA(U), on a whole lattice.
double squared_divergence(const Field& whole, int directions) {
  const std::vector<Complex> links = download(whole);
  const Coordinate& extents = whole.lattice().global();
  const auto potential = [&](const Coordinate& x, int d, int i, int j) {
    const Complex* u = &links[36 * lexicographic(x, extents) + 9 * d];
    return (u[3 * i + j] - std::conj(u[3 * j + i])) / 2.0 - Complex(0, i == j ? (u[0] + u[4] + u[8]).imag() / 3 : 0);
  };
  double sum = 0;
  for (std::int64_t n = 0; n < 9 * volume(extents); ++n) {
    const Coordinate x = coordinate_at(n / 9, extents);
    const int entry = static_cast<int>(n % 9);
    Complex divergence = 0;
    for (int d = 0; d < directions; ++d) {
      Coordinate behind = x;
      behind[d] = (x[d] + extents[d] - 1) % extents[d];
      divergence += potential(x, d, entry / 3, entry % 3) - potential(behind, d, entry / 3, entry % 3);
    }
    sum += std::norm(divergence);
  }
  return sum / (3 * static_cast<double>(volume(extents)));
}

TEST_CASE("fixed links have no divergence, and the invariants of their parent") {
  for (const auto& [condition, directions] : {std::pair{"landau", 4}, {"coulomb", 3}}) {
    const Json job = derived_from_hot(gauge_fixed(condition, 1e-16));
    Nodes nodes(tested_context(), job);
    Nodes whole(reference_context(), {{"U", job["U"]}});
    const auto fixed = nodes.node<DerivedGaugeField>("V");
    const Field links = gathered(fixed->links(), whole.gauge()->link_space());
    const Json report = nodes.reports()["/nodes/V"];
    CHECK(squared_divergence(links, directions) <= 1e-16);
    CHECK(squared_divergence(links, directions) / report["violation"].get<double>() ==
          doctest::Approx(1).epsilon(1e-5));
    CHECK(squared_divergence(links, 7 - directions) > 1e-3);
    CHECK(report["functional"].get<double>() > 0.6);
    check_equal(invariants(nodes.context(), fixed->links()), invariants(nodes.context(), fixed->parent().links()));
  }
}

TEST_CASE("derived links take the memory that they declare") {
  Json cases = smearings();
  cases.push_back({{"type", "fixed_gauge"}, {"condition", "landau"}, {"tolerance", 0.1}});
  for (const std::string halos : {"", "xt"}) {
    for (const Json& node : cases) {
      Nodes nodes(tested_context(halos), derived_from_hot(node));
      const MemoryPool& pool = nodes.context().backend()->pool();
      const auto gauge = nodes.node<DerivedGaugeField>("V");
      gauge->links();
      INFO(node.dump(), " with halos in ", halos);
      CHECK(pool.peak() <= pool.in_use() + gauge->derive_workspace());
    }
  }
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("instanton");

double sum_of(const std::vector<double>& slices) { return std::accumulate(slices.begin(), slices.end(), 0.0); }

/// In the singular gauge, A_d = sigma_a eta_ade y_e [1 / y^2 - 1 / (y^2 + rho^2)], with y from the lattice's centre. It
/// keeps its direction in colour along a link, so each link is the exponential of its integral.
std::vector<Complex> instanton(const Coordinate& extents, double rho) {
  std::vector<Complex> links(36 * volume(extents));
  for (std::int64_t n = 0; n < dimensions * volume(extents); ++n) {
    const Coordinate x = coordinate_at(n / dimensions, extents);
    const int d = static_cast<int>(n % dimensions);
    std::array<double, 4> y{};
    for (int e = 0; e < dimensions; ++e) y[e] = x[e] - (extents[e] - 1) / 2.0;
    const std::array<double, 3> axis = std::array<std::array<double, 3>, 4>{
        {{-y[3], -y[2], y[1]}, {y[2], -y[3], -y[0]}, {-y[1], y[0], -y[3]}, {y[0], y[1], y[2]}}}[d];
    const double across = std::hypot(axis[0], axis[1], axis[2]);
    const auto integral = [&](double r) { return (std::atan((y[d] + 1) / r) - std::atan(y[d] / r)) / r; };
    const double angle = across * (integral(across) - integral(std::hypot(across, rho)));
    const double sine = -std::sin(angle) / across;
    Complex* u = &links[9 * n];
    u[0] = {std::cos(angle), sine * axis[2]};
    u[1] = {sine * axis[1], sine * axis[0]};
    u[3] = -std::conj(u[1]);
    u[4] = std::conj(u[0]);
    u[8] = 1;
  }
  return links;
}

TEST_CASE("the flow finds the charge and the action of an instanton under noise") {
  const Coordinate extents{14, 14, 14, 14};
  Nodes nodes(tested_context(), {{"U", {{"type", "gauge_start"}, {"start", "cold"}, {"lattice", extents}}},
                                 {"V", {{"type", "flowed"}, {"gauge", "U"}, {"until", 1.5}, {"step", 0.125}}}});
  const Field& u = nodes.gauge()->modify();
  upload(u, instanton(extents, 3.5));
  const auto dynamics = nodes.context().service<DynamicsKernels>();
  const Field momenta(u.space());
  dynamics->draw_momenta(momenta, {1, "test"});
  dynamics->move_links(u, momenta, 0.05);

  const auto observables = nodes.context().service<GaugeObservables>();
  const double action = 8 * M_PI * M_PI;
  CHECK(sum_of(observables->clover_sums(u).energy) > 30 * action);
  const CloverSums flowed = observables->clover_sums(nodes.gauge("V")->links());
  CHECK(std::abs(std::abs(sum_of(flowed.charge)) - 1) < 0.1);  // The clover misses a share of about 1 / rho^2.
  CHECK(std::abs(sum_of(flowed.energy) / action - 1) < 0.2);   // The walls of the box add to it.
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
