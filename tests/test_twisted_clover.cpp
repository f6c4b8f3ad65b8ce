// The twisted-clover operator: against the reference plugin, and against what theory demands of both.
#include <numbers>
#include <numeric>

#include "operator_checks.hpp"

namespace trefoil::test {
namespace {

Field times_gamma5(const Field& field) {
  std::vector<Complex> values = download(field);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= i % 12 < 6 ? 1 : -1;
  Field result(field.space());
  upload(result, values);
  return result;
}

TEST_SUITE_BEGIN("twisted_clover");

TEST_CASE("every form and precision matches the reference for csw and mu of zero and either sign" *
          doctest::skip(tests_the_reference())) {
  for (const double csw : {0.0, 1.769, -1.2}) {
    for (const double mu : {0.0, 0.3, -0.02}) {
      compare_operator_with_reference(random_operator({6, 2, 4, 10}, {{"csw", csw}, {"mu", mu}}));
    }
  }
}

TEST_CASE("the doublet matches the reference, also where its flavour matrix has no two eigenvectors") {
  const auto doublet = [](const Coordinate& extents, const Json& keys) {
    Json nodes = random_operator(extents, keys);
    nodes["M"]["type"] = "twisted_clover_doublet";
    nodes["M"].erase("mu");
    return nodes;
  };
  for (const auto& [mubar, epsbar] :
       {std::pair{0.12, 0.09}, {-0.3, 0.1}, {0.1, -0.4}, {0.2, 0.2}, {-0.2, 0.0}, {0.0, 0.0}, {0.0, 1e-170}}) {
    for (const double csw : {0.0, 1.769}) {
      if (tests_the_reference()) continue;
      compare_operator_with_reference(doublet({6, 2, 2, 4}, {{"mubar", mubar}, {"epsbar", epsbar}, {"csw", csw}}));
    }
  }
  const Json keys = {{"mubar", 0.12}, {"epsbar", 0.09}, {"boundary", {0.3, 0, -0.5, 1}}};
  for (const std::string& halos : halos_to_compare())
    compare_operator_with_reference(doublet({4, 2, 6, 4}, keys), halos);
}

TEST_CASE("any even extents work" * doctest::skip(tests_the_reference())) {
  for (const Coordinate extents :
       {Coordinate{2, 2, 2, 2}, {2, 6, 2, 4}, {10, 4, 2, 2}, {16, 4, 4, 2}, {24, 2, 6, 2}, {64, 2, 2, 4}}) {
    compare_operator_with_reference(random_operator(extents));
  }
}

TEST_CASE("every form and precision matches the reference on 8x10x12x14" * doctest::skip(tests_the_reference())) {
  compare_operator_with_reference(random_operator({8, 10, 12, 14}));
}

TEST_CASE("boundary phases, whole links and halos combine freely") {
  for (const Json& boundary : {Json{"periodic", "periodic", "periodic", "periodic"},
                               Json{"antiperiodic", "periodic", 1, "antiperiodic"}, Json{0.3, -0.7, 0, 0.5}}) {
    for (const int reals : {12, 18}) {
      const Json nodes = random_operator({4, 2, 6, 4}, {{"boundary", boundary}, {"link_reals", reals}});
      for (const std::string& halos : halos_to_compare()) compare_operator_with_reference(nodes, halos);
    }
  }
}

TEST_CASE("a process can exchange halos with itself in any direction") {
  for (const char* halos : {"x", "y", "z", "t", "yt", "xz"}) {
    compare_operator_with_reference(random_operator({8, 4, 4, 6}), halos);
  }
  compare_operator_with_reference(random_operator({2, 2, 2, 2}), "xyzt");
}

TEST_CASE("a batch gives the bits of its sources taken one at a time") {
  for (const char* halos : {"", "xt", "t"}) {
    Nodes nodes(tested_context(halos), random_operator({4, 4, 4, 6}));
    for (const Precision precision : {Precision::double_, Precision::single, Precision::half}) {
      CAPTURE(name_of(precision));
      check_batch(in_precision(schur_complement(nodes.op(), {}), precision), 18, Adjoint::no);
      check_batch(in_precision(schur_complement(nodes.op(), {Parity::even, true}), precision), 7, Adjoint::yes);
    }
  }
}

TEST_CASE("the fused update equals an application followed by axpby") {
  Nodes nodes(tested_context(), random_operator({6, 2, 4, 10}));
  for (const bool symmetric : {false, true}) {
    for (const Adjoint adjoint : {Adjoint::no, Adjoint::yes}) {
      const OperatorPtr op = schur_complement(nodes.op(), {Parity::even, symmetric});
      const Field x = noise(op->space(), 1);
      const Field fused = noise(op->space(), 2);
      const Field plain = noise(op->space(), 2);
      const Coefficient a = dot(x, plain) / norm2(x);
      const Complex b(0.5, 2);
      const double wanted = axpby_norm2(a, applied(*op, x, adjoint), b, plain).read_real()[0];
      CHECK(std::abs(apply_axpby_norm2(*op, a, x, b, fused, adjoint).read_real()[0] / wanted - 1) < 1e-14);
      CHECK(distance(fused, plain) < 1e-15);
    }
  }
}

TEST_CASE("the adjoint is the adjoint, and is gamma_5 M(-mu) gamma_5") {
  Json job = random_operator({4, 2, 4, 6}, {{"boundary", {0.2, 0, 0, 1}}});
  job["flipped"] = job["M"];
  job["flipped"]["mu"] = -0.1;
  Nodes nodes(tested_context(), job);
  const Field x = noise(nodes.op()->space(), 1);
  const Field y = noise(x.space(), 2);
  const Field adjoint_y = applied(*nodes.op(), y, Adjoint::yes);
  CHECK(std::abs(dot(y, applied(*nodes.op(), x)).read()[0] - dot(adjoint_y, x).read()[0]) < 1e-15 * norm(x) * norm(y));
  CHECK(distance(times_gamma5(applied(*nodes.op("flipped"), times_gamma5(y))), adjoint_y) < 1e-15);
}

TEST_CASE("on unit links, a plane wave that fits the boundary phases has the free eigenvalue") {
  const Coordinate extents{4, 6, 2, 8};
  const std::array theta{0.4, 0.0, -0.25, 1.0};
  Json job = random_operator(extents, {{"boundary", theta}});
  job["U"]["start"] = "cold";
  job["N"] = {{"type", "normal"}, {"operator", "M"}};
  Nodes nodes(tested_context(), job);

  // M^dagger M = (1 - 2 kappa sum cos p)^2 + 4 kappa^2 (sum sin^2 p + mu^2)
  std::array<double, 4> momentum{};
  double cosines = 0;
  double squares = 0.1 * 0.1;
  for (int d = 0; d < dimensions; ++d) {
    momentum[d] = std::numbers::pi * (2 + theta[d]) / extents[d];
    cosines += std::cos(momentum[d]);
    squares += std::pow(std::sin(momentum[d]), 2);
  }
  std::vector<Complex> values;
  for (std::int64_t n = 0; n < volume(extents); ++n) {
    const Coordinate x = coordinate_at(n, extents);
    const double angle = std::inner_product(x.begin(), x.end(), momentum.begin(), 0.0);
    for (int c = 0; c < 12; ++c) values.push_back(std::polar(1.0 + c, angle + c));
  }
  const Field wave(nodes.op()->space());
  const Field wanted(wave.space());
  upload(wave, values);
  axpby(std::pow(1 - 2 * 0.13 * cosines, 2) + 4 * 0.13 * 0.13 * squares, wave, 0.0, wanted);
  CHECK(distance(applied(*nodes.op("N"), wave), wanted) < 1e-14);
}

TEST_CASE("operators in every precision follow a change of the links") {
  Json job = random_operator({4, 4, 2, 4});
  job["V"] = job["U"];
  job["V"]["seed"] = 8;
  job["on V"] = job["M"];
  job["on V"]["gauge"] = "V";
  Nodes nodes(tested_context(), job);
  const OperatorPtr half = in_precision(schur_complement(nodes.op(), {}), Precision::half);
  const OperatorPtr half_on_v = in_precision(schur_complement(nodes.op("on V"), {}), Precision::half);
  const Field x = noise(nodes.op()->space(), 1);
  const Field y = noise(half->space(), 1);
  CHECK(distance(applied(*nodes.op(), x), applied(*nodes.op("on V"), x)) > 0.1);
  CHECK(distance(applied(*half, y), applied(*half_on_v, y)) > 0.1);
  copy(nodes.gauge()->modify(), nodes.gauge("V")->links());
  CHECK(distance(applied(*nodes.op(), x), applied(*nodes.op("on V"), x)) == 0);
  CHECK(distance(applied(*half, y), applied(*half_on_v, y)) == 0);
}

TEST_CASE("an operator refuses fields of another space, and an output that is an input") {
  Nodes nodes(tested_context(), random_operator({2, 2, 2, 2}));
  const Field x = noise(nodes.op()->space(), 1);
  CHECK_THROWS_AS(nodes.op()->apply(x, x), std::invalid_argument);
  CHECK_THROWS_AS(nodes.op()->apply(Field(x.space().with(Precision::single)), x), std::invalid_argument);
  CHECK_THROWS_AS(schur_complement(nodes.op(), {})->apply(x[Parity::odd], x[Parity::even]), std::invalid_argument);
}

TEST_CASE("hot links are special unitary, and have the reference's plaquette") {
  const Json job = random_operator({6, 2, 4, 10});
  Nodes reference(reference_context(), job);
  const double wanted = reference.context().service<GaugeKernels>()->plaquette(reference.gauge()->links());
  for (const std::string& halos : halos_to_compare({"", "xyzt", "y"})) {
    Nodes nodes(tested_context(halos), job);
    CHECK(std::abs(nodes.context().service<GaugeKernels>()->plaquette(nodes.gauge()->links()) - wanted) < 1e-16);
  }
  const std::vector<Complex> links = download(Nodes(tested_context(), job).gauge()->links());
  double worst = 0;
  for (const Complex* u = links.data(); u != links.data() + links.size(); u += 9) {
    const Complex determinant =
        u[0] * (u[4] * u[8] - u[5] * u[7]) - u[1] * (u[3] * u[8] - u[5] * u[6]) + u[2] * (u[3] * u[7] - u[4] * u[6]);
    // By Hadamard's inequality, these two make a matrix special unitary.
    const double squares = std::accumulate(u, u + 9, 0.0, [](double sum, Complex z) { return sum + std::norm(z); });
    worst = std::max({worst, std::abs(determinant - 1.0), std::abs(squares - 3)});
  }
  CHECK(worst < 5e-15);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
