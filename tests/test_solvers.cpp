// cg and even_odd: their answers, and how they fail.
#include "operator_checks.hpp"

namespace trefoil::test {
namespace {

Json cg(const char* precision) { return {{"type", "cg"}, {"precision", precision}}; }
Json even_odd(const Json& solver) { return {{"type", "even_odd"}, {"solver", solver}}; }

Json with_solver(const Json& solver, const Coordinate& extents = {4, 2, 4, 6}, const Json& keys = Json::object()) {
  Json nodes = random_operator(extents, keys);
  nodes["solver"] = solver;
  return nodes;
}

std::vector<Json> usual_stacks() { return {cg("double"), cg("half"), even_odd(cg("single")), even_odd(cg("half"))}; }

/// A third party's operator, which has no ability beyond `apply`.
class Plain final : public Operator {
 public:
  Plain(OperatorPtr op, bool positive) : op_(std::move(op)), positive_(positive) {}
  Space space() const override { return op_->space(); }
  bool positive() const override { return positive_; }
  void apply(Fields out, Fields in, Adjoint adjoint) const override { op_->apply(out, in, adjoint); }

 private:
  OperatorPtr op_;
  bool positive_;
};

TEST_SUITE_BEGIN("solvers");

TEST_CASE("every precision, parity and form solves the system that the reference operator states") {
  for (const char* precision : {"double", "single", "half"}) {
    solve_and_verify(with_solver(cg(precision)), 1e-12);
    for (const char* parity : {"even", "odd"}) {
      for (const bool symmetric : {false, true}) {
        Json solver = even_odd(cg(precision));
        solver.update({{"parity", parity}, {"symmetric", symmetric}});
        solve_and_verify(with_solver(solver, {6, 2, 4, 10}, {{"mu", symmetric ? -0.05 : 0.0}}), 1e-12);
      }
    }
  }
}

TEST_CASE("a full-field solve in mixed precision converges on 8x10x12x14") {
  for (const char* precision : {"single", "half"}) {
    solve_and_verify(with_solver(cg(precision), {8, 10, 12, 14}, {{"kappa", 0.1}}), 1e-11);
  }
}

TEST_CASE("even_odd makes up for an inner solver that is less accurate than the answer") {
  Json loose = even_odd(cg("single"));
  loose["solver"]["tolerance"] = 1e-3;
  solve_and_verify(with_solver(loose), 1e-12);
  for (const char* precision : {"single", "half"}) {
    Json coarse = even_odd({{"type", "cg"}});
    coarse["precision"] = precision;
    solve_and_verify(with_solver(coarse), 1e-12, "zt");
  }
}

TEST_CASE("reliable updates keep the Krylov space, so even half precision beats restarting in double") {
  const auto iterations = [](const Json& inner) {
    return solve_and_verify(with_solver(even_odd(inner), {4, 4, 4, 4}, {{"kappa", 0.165}, {"mu", 0.01}}), 1e-10)
        .iterations;
  };
  const int restarted = iterations({{"type", "cg"}, {"tolerance", 0.1}});
  CHECK(iterations(cg("single")) < restarted);
  CHECK(iterations(cg("half")) < restarted);
}

TEST_CASE("a positive operator is solved directly, with or without abilities") {
  Json job = with_solver({{"type", "cg"}, {"tolerance", 1e-11}});
  job["N"] = {{"type", "normal"}, {"operator", "M"}};
  Nodes nodes(tested_context(), job);
  const Field b = noise(nodes.op()->space(), 1);
  const auto iterations = [&](const OperatorPtr& op) {
    const Field x(b.space());
    const Field product(b.space());
    const SolveResult result = nodes.solver(op)->solve(x, b).front();
    op->apply(product, x);
    CHECK(distance(product, b) <= 1e-11);
    return result.iterations;
  };
  const int direct = iterations(nodes.op("N"));
  CHECK(std::abs(iterations(std::make_shared<Plain>(nodes.op("N"), true)) - direct) <= 1);
  CHECK(iterations(std::make_shared<Plain>(nodes.op("N"), false)) > 2 * direct);
}

TEST_CASE("a missing ability is reported when the solver is bound") {
  for (const auto& stack :
       {std::pair{cg("half"), "/nodes/solver/precision: the operator has no copy in half"},
        {even_odd(cg("double")), "/nodes/solver: even_odd needs an operator with even-odd blocks"}}) {
    Nodes nodes(tested_context(), with_solver(stack.first));
    CHECK_THROWS_WITH_AS(nodes.solver(std::make_shared<Plain>(nodes.op(), false)), doctest::Contains(stack.second),
                         InputError);
  }
}

TEST_CASE("sources of a batch converge independently, be they zero, tiny, huge, NaN or on one parity") {
  for (const Json& solver : usual_stacks()) {
    INFO(solver.dump());
    Nodes nodes(tested_context(), with_solver(solver));
    const Space space = nodes.op()->space();
    const auto b = make_fields(space, 7);
    const auto x = make_fields(space, 7);
    const std::array scales{1.0, 1e-30, 1e30, 0.0, std::nan(""), 1.0, 1.0};
    for (std::size_t i = 0; i < b.size(); ++i) axpby(scales[i], noise(space, 1), 0.0, b[i]);
    set_zero(b[5][Parity::odd]);
    set_zero(b[6][Parity::even]);
    const auto bound = nodes.solver(nodes.op());
    const std::vector<SolveResult> results = bound->solve(x, b);

    for (const int i : {0, 1, 2, 5, 6}) {
      const Field product(space);
      nodes.op()->apply(product, x[i]);
      CHECK(results[i].converged);
      CHECK(distance(product, b[i]) <= default_tolerance);
    }
    CHECK((results[3].converged && results[3].iterations == 0 && norm(x[3]) == 0));
    CHECK((!results[4].converged && results[4].iterations == 0));
    const Field alone(space);
    CHECK(bound->solve(alone, b[0]).front().iterations == results[0].iterations);
    CHECK(distance(alone, x[0]) == 0);
  }
}

TEST_CASE("a guess is used, and with a zero source the residual is relative to the first") {
  for (const Json& solver : usual_stacks()) {
    INFO(solver.dump());
    Nodes nodes(tested_context(), with_solver(solver));
    const auto bound = nodes.solver(nodes.op());
    const Field b = noise(nodes.op()->space(), 1);
    const Field x(b.space());
    REQUIRE(bound->solve(x, b).front().iterations > 0);
    CHECK(bound->solve(x, b, {.guess = true}).front().iterations == 0);

    const double size = norm(b);
    set_zero(b);
    CHECK(bound->solve(x, b, {.tolerances = {1e-6}, .guess = true}).front().converged);
    nodes.op()->apply(b, x);
    CHECK(norm(b) <= 1.001e-6 * size);
    CHECK(norm(b) > 1e-8 * size);
  }
}

TEST_CASE("a tolerance beyond the precision ends promptly, and is not called converged") {
  for (const Json& solver : usual_stacks()) {
    INFO(solver.dump());
    Nodes nodes(tested_context(), with_solver(solver));
    const Field x(nodes.op()->space());
    const SolveResult result = nodes.solver(nodes.op())->solve(x, noise(x.space(), 1), {.tolerances = {1e-25}}).front();
    CHECK(!result.converged);
    CHECK(result.iterations < 500);
    CHECK(result.true_residual < 1e-14);
    CHECK(result.failure.find("beyond double precision") != std::string::npos);
  }
}

TEST_CASE("a singular operator, or NaN in a link, ends promptly") {
  for (const Json& solver : usual_stacks()) {
    INFO(solver.dump());
    Json job = with_solver(solver, {4, 2, 4, 4}, {{"kappa", 0.125}, {"mu", 0}, {"boundary", {0, 0, 0, 0}}});
    job["U"]["start"] = "cold";
    Nodes nodes(tested_context(), job);
    const Field x(nodes.op()->space());
    const SolveResult singular = nodes.solver(nodes.op())->solve(x, noise(x.space(), 1)).front();
    CHECK((!singular.converged && singular.iterations < 1000));

    upload(nodes.gauge()->modify(), std::vector<Complex>(GaugeField::components, std::nan("")), 5);
    const SolveResult broken = nodes.solver(nodes.op())->solve(x, noise(x.space(), 1)).front();
    CHECK((!broken.converged && broken.iterations <= 1));
    CHECK(broken.failure.find("not finite") != std::string::npos);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
