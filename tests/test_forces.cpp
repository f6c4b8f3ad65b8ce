// Forces against the reference plugin, finite differences and tmLQCD. Under mpirun, the lattice grows with the grid.
#include <fstream>

#include "support.hpp"
#include "trefoil/gauge/force_check.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/gauge/link_derivative.hpp"
#include "trefoil/linear/eigensolver.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::test {
namespace {

/// Singlet "M" and doublet "D" with a phase on each boundary, and every kind of term. Local extents of 2 make a
/// rectangle reach across a whole rank.
Json force_nodes(double csw = 1.2) {
  const Coordinate grid = tested_context()->partition().grid.value_or(Coordinate{1, 1, 1, 1});
  Json nodes = random_operator({4 * grid[0], 2 * grid[1], 6 * grid[2], 2 * grid[3]},
                               {{"csw", csw}, {"boundary", {0.3, -0.7, 0.5, 1}}});
  nodes["heavy"] = nodes["M"];
  nodes["heavy"].update({{"kappa", 0.1}, {"mu", 0.7}});
  nodes["D"] = nodes["M"];
  nodes["D"].erase("mu");
  nodes["D"].update({{"type", "twisted_clover_doublet"}, {"mubar", 0.3}, {"epsbar", 0.2}});
  nodes.update(Json::parse(R"({
    "solver": {"type": "cg", "tolerance": 1e-13},
    "R": {"type": "zolotarev", "operator": "D", "interval": [0.01, 6], "degree": 3},
    "wilson": {"type": "gauge_action", "beta": 5.6},
    "iwasaki": {"type": "gauge_action", "beta": 1.9, "c1": "iwasaki"},
    "determinant": {"type": "determinant", "operator": "M", "rho": 0.1, "solver": "solver"},
    "ratio": {"type": "determinant_ratio", "operator": "M", "rho_denominator": 0.3,
              "solver": {"type": "bicgstab", "tolerance": 1e-13}},
    "two masses": {"type": "determinant_ratio", "operator": "M", "operator_denominator": "heavy", "rho": 0.05,
                   "solver": "solver", "heatbath_solver": {"type": "bicgstab", "tolerance": 1e-13}},
    "first poles": {"type": "rational", "approximation": "R", "poles": [0, 1], "solver": "solver"},
    "last pole": {"type": "rational", "approximation": "R", "poles": [2, 2], "solver": "solver"},
    "correction": {"type": "rational_correction", "approximation": "R", "solver": {"type": "cg"},
                   "action_tolerance": 1e-13}
  })"));
  return nodes;
}

constexpr std::array terms_with_a_force{"wilson",     "iwasaki",     "determinant", "ratio",
                                        "two masses", "first poles", "last pole"};

Field zero_force(Nodes& nodes) {
  Field force(nodes.gauge()->links().space());
  set_zero(force);
  return force;
}

/// On the pseudofermion of a fixed seed.
Field force_of_term(Nodes& nodes, const std::string& name) {
  const auto term = nodes.node<ForceTerm>(name);
  term->refresh(*nodes.gauge(), {1, "test"});
  Field force = zero_force(nodes);
  term->add_force(force, *nodes.gauge(), 0.25);
  term->add_force(force, *nodes.gauge(), 0.75);
  return force;
}

double error_of(Nodes& nodes, const Field& force, const std::function<double()>& action) {
  const auto kernels = nodes.context().service<DynamicsKernels>();
  return check_force(*kernels, *nodes.gauge(), force, action, 5e-4, {2, "test"}).error;
}

/// sum_i Re y_i^dagger M x_i + 0.7 log |det M_pp|, with more pairs than one launch takes.
Field derivative_of(Nodes& nodes, const std::string& name, Parity parity, int pairs) {
  const OperatorPtr op = ability<HasenbuschShift>(*nodes.op(name))->with_rho(Parity::odd, 0.05);
  std::vector<Field> y;
  std::vector<Field> x;
  for (int n = 0; n < pairs; ++n) {
    y.push_back(noise(op->space(), 2 * n));
    x.push_back(noise(op->space(), 2 * n + 1));
  }
  Field force = zero_force(nodes);
  ability<LinkDerivative>(*op)->add_derivative(force, y, x, TraceLog{parity, 0.7});
  return force;
}

TEST_SUITE_BEGIN("force_kernels");

TEST_CASE("the operator's derivative and trace-log are the reference's") {
  for (const std::string& halos : halos_to_compare()) {
    for (const double csw : {0.0, 1.2}) {
      Nodes tested(tested_context(halos), force_nodes(csw));
      Nodes reference(reference_context(), force_nodes(csw));
      for (const auto& [name, parity, pairs] :
           {std::tuple{"M", Parity::even, 1}, {"M", Parity::odd, 17}, {"D", Parity::odd, 2}}) {
        const Field wanted = derivative_of(reference, name, parity, pairs);
        CHECK(distance(derivative_of(tested, name, parity, pairs), wanted) < 1e-13);
        const double logarithm = ability<LinkDerivative>(*reference.op(name))->log_determinant(parity);
        CHECK(std::abs(ability<LinkDerivative>(*tested.op(name))->log_determinant(parity) / logarithm - 1) < 1e-12);
      }
    }
  }
}

TEST_CASE("gauge actions and their forces are the reference's") {
  for (const std::string& halos : halos_to_compare()) {
    Nodes tested(tested_context(halos), force_nodes());
    Nodes reference(reference_context(), force_nodes());
    for (const std::string name : {"wilson", "iwasaki"}) {
      CHECK(distance(force_of_term(tested, name), force_of_term(reference, name)) < 1e-14);
      const double wanted = reference.node<ForceTerm>(name)->action(*reference.gauge());
      CHECK(std::abs(tested.node<ForceTerm>(name)->action(*tested.gauge()) / wanted - 1) < 1e-14);
    }
  }
}

TEST_CASE("forces are the reference's where a rank has an interior, and with all three rows of the links") {
  Json job = force_nodes();
  job["U"]["lattice"][time_direction] = 4 * job["U"]["lattice"][time_direction].get<int>();
  job["M"]["link_reals"] = 18;
  Nodes tested(tested_context("t"), job);
  Nodes reference(reference_context(), job);
  CHECK(distance(derivative_of(tested, "M", Parity::odd, 1), derivative_of(reference, "M", Parity::odd, 1)) < 1e-13);
  CHECK(distance(force_of_term(tested, "iwasaki"), force_of_term(reference, "iwasaki")) < 1e-14);
}

TEST_CASE("momenta, their norms and the links that they move are the reference's" *
          doctest::skip(tests_the_reference())) {
  Nodes tested(tested_context(), force_nodes());
  Nodes reference(reference_context(), force_nodes());
  for (const double time : {0.01, -3.0}) {
    const auto move = [&](Nodes& nodes) {
      const auto kernels = nodes.context().service<DynamicsKernels>();
      const Field momenta(nodes.gauge()->links().space());
      kernels->draw_momenta(momenta, {3, "test"});
      kernels->move_links(nodes.gauge()->modify(), momenta, time);
      return force_norms(*kernels, momenta);
    };
    const LinkNorms got = move(tested);
    const LinkNorms wanted = move(reference);
    CHECK(distance(tested.gauge()->links(), reference.gauge()->links()) < 2e-14);
    CHECK(std::abs(got.root_mean_square - wanted.root_mean_square) < 1e-13);
    CHECK(std::abs(got.largest - wanted.largest) < 1e-13);
    CHECK(std::abs(std::pow(got.root_mean_square, 2) / 8 - 1) < 0.1);  // 4 standard errors of the variance of p_a
  }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("forces");

TEST_CASE("each force is the derivative of its action, and a wrong one is noticed") {
  Nodes nodes(tested_context(), force_nodes());
  for (const std::string name : terms_with_a_force) {
    CAPTURE(name);
    const Field force = force_of_term(nodes, name);
    const auto action = [&] { return nodes.node<ForceTerm>(name)->action(*nodes.gauge()); };
    CHECK(error_of(nodes, force, action) < 1e-7);
    if (name != "wilson") continue;
    axpby(1.0001, force, 0.0, force);
    CHECK(error_of(nodes, force, action) > 1e-6);
  }
}

TEST_CASE("a rational term has the same heatbath, action and force with any solver" *
          doctest::skip(tests_the_reference())) {
  const Json solvers = Json::parse(R"([
    {"type": "cg", "preconditioner": {"type": "chebyshev", "degree": 3}},
    {"type": "chronological", "solver": {"type": "cg", "precision": "single"}},
    {"type": "deflated", "eigensolver": {"type": "lanczos", "count": 2, "tolerance": 1e-2}, "solver": {"type": "cg"}},
    {"type": "bicgstab"},
    {"type": "gcr", "precision": "single", "preconditioner":
      {"type": "multigrid", "operator": "D", "bootstraps": 0, "levels": [{"block": [2, 2, 3, 2], "vectors": 4}]}}
  ])");
  Json document = force_nodes();
  Nodes plain(tested_context(), document);
  const Field wanted = force_of_term(plain, "last pole");
  const double action = plain.node<ForceTerm>("last pole")->action(*plain.gauge());
  for (const Json& solver : solvers) {
    CAPTURE(solver.dump());
    document["last pole"]["solver"] = solver;
    Nodes nodes(tested_context(), document);
    CHECK(distance(force_of_term(nodes, "last pole"), wanted) < 1e-8);
    CHECK(std::abs(nodes.node<ForceTerm>("last pole")->action(*nodes.gauge()) / action - 1) < 1e-9);
    if (solver["type"] == "deflated") {  // One search serves the zero and the shift.
      CHECK(nodes.reports().at("/nodes/last pole/solver/eigensolver")["solves"] == 1);
    }
  }
  document["last pole"]["solver"] = {{"type", "bicgstab"}, {"tolerance", 1e-6}};
  CHECK_THROWS_WITH_AS(Nodes(tested_context(), document), doctest::Contains("`force_tolerance`"), InputError);
}

TEST_CASE("a heatbath gives a pseudofermion whose action is that of its noise") {
  Nodes nodes(tested_context(), force_nodes());
  for (const std::string name : {"determinant", "ratio", "two masses", "first poles", "last pole", "correction"}) {
    CAPTURE(name);
    const auto term = nodes.node<ForceTerm>(name);
    const double drawn = term->refresh(*nodes.gauge(), {1, "test"});
    CHECK(std::abs(term->action(*nodes.gauge()) / drawn - 1) < 1e-11);
  }
}

TEST_CASE("on an eigenvector, the rational terms and their correction multiply to the inverse square root") {
  Json job = force_nodes();
  job["lanczos"] = {{"type", "lanczos"}, {"count", 1}, {"end", "highest"}};
  Nodes nodes(tested_context(), job);
  const OperatorPtr square = normal_operator(schur_complement(nodes.op("D"), {}));
  const Eigenpair pair = nodes.node<Eigensolver>("lanczos")->bind(square, Role::verified)->solve().pairs.at(0);
  const auto action = [&](const std::string& name) {
    const auto term = nodes.node<ForceTerm>(name);
    copy(term->pseudofermion().value(), pair.vector);
    return term->action(*nodes.gauge());
  };
  const double trace_log = ability<LinkDerivative>(*nodes.op("D"))->log_determinant(Parity::even);
  const double product = std::sqrt(pair.value.real()) * (action("first poles") + trace_log) * action("last pole");
  CHECK(std::abs(product - 1) > 1e-5);
  CHECK(std::abs(product * action("correction") - 1) < 1e-10);
}

TEST_CASE("a host's solutions give the force on either parity and in either order") {
  Nodes nodes(tested_context(), force_nodes());
  const OperatorPtr op = nodes.op();
  for (const Parity parity : {Parity::even, Parity::odd}) {
    for (const NormalForm form : {NormalForm::dagger_first, NormalForm::dagger_last}) {
      const OperatorPtr schur = schur_complement(op, {parity});
      const auto solver =
          nodes.solver(normal_operator(form == NormalForm::dagger_first ? schur : adjoint_operator(schur)));
      const Field phi = noise(schur->space(), 1);
      const Field x(schur->space());
      const auto action = [&] {
        REQUIRE(solver->solve(x, phi).front().converged);
        return 0.5 * dot(phi, x).read_real().front() - ability<LinkDerivative>(*op)->log_determinant(opposite(parity));
      };
      action();
      const Field force = zero_force(nodes);
      add_solution_force(force, op, form, x, {0.5}, TraceLog{opposite(parity), -1});
      CHECK(error_of(nodes, force, action) < 1e-7);
    }
  }
  CHECK_THROWS_AS(add_solution_force(zero_force(nodes), op, NormalForm::dagger_first, noise(op->space(), 1), {1}),
                  std::invalid_argument);
}

TEST_CASE("trace-logs and their force have the outside values") {
  const Json values = Json::parse(std::ifstream(source_file("tests/data/tmlqcd_values.json")));
  const Json& wanted = values["force"];
  Json job = random_operator({}, wanted["operator"]);
  job["U"] = {{"type", "gauge_file"}, {"path", source_file(values["gauge"])}};
  job["D"] = Json::parse(
      R"({"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.13, "csw": 1.769, "mubar": 0.12, "epsbar": 0.09})");
  Nodes nodes(tested_context(), job);
  const LinkDerivative& singlet = *ability<LinkDerivative>(*nodes.op());
  CHECK(std::abs(-2 * singlet.log_determinant(Parity::even) - wanted["S_det"].get<double>()) < 1e-10);
  CHECK(std::abs(ability<LinkDerivative>(*nodes.op("D"))->log_determinant(Parity::even) + 116.89439233156) < 1e-10);

  const Field force = zero_force(nodes);
  singlet.add_derivative(force, std::vector<Field>{}, std::vector<Field>{}, TraceLog{Parity::even, -2});
  CHECK(std::abs(std::pow(norm(force), 2) / 2 - wanted["sum_of_squared_derivatives"]["S_det"].get<double>()) < 1e-10);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
