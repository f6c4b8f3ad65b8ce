// What every solver promises, and what is particular to each.
#include "operator_checks.hpp"

namespace trefoil::test {
namespace {

Json method(const char* type, Json keys = Json::object()) {
  keys["type"] = type;
  if (keys["type"] == "sap" && !keys.contains("block")) keys["block"] = {2, 2, 2, 2};
  return keys;
}

/// Each method alone, and with a nested solver.
std::vector<Json> all_methods(const char* precision) {
  std::vector<Json> solvers;
  for (const char* type : {"cg", "bicgstab", "gcr", "fgmres", "ca_gcr", "mr", "richardson", "sap"}) {
    solvers.push_back(method(type, {{"precision", precision}}));
  }
  for (const auto& [type, nested] :
       {std::pair{"cg", "cg"}, {"bicgstab", "richardson"}, {"gcr", "mr"}, {"fgmres", "sap"}}) {
    solvers.push_back(
        method(type, {{"precision", precision}, {"preconditioner", method(nested, {{"precision", "half"}})}}));
  }
  return solvers;
}

/// At this kappa, even the stationary methods converge.
Json easy_job(const Json& solver, double kappa = 0.07) {
  Json nodes = random_operator({4, 2, 2, 4}, {{"kappa", kappa}, {"csw", 1}});
  nodes["N"] = {{"type", "normal"}, {"operator", "M"}};
  nodes["solver"] = solver;
  return nodes;
}

/// A solver node, with the operator "M" or "N" and a source of noise.
struct Problem {
  explicit Problem(const Json& solver, const char* name = "M", double kappa = 0.07)
      : graph(*context, {{{"version", 1}, {"nodes", easy_job(solver, kappa)}, {"tasks", Json::array()}}}),
        op(graph.node<Operator>(name)) {
    graph.load();
  }

  std::unique_ptr<BoundSolver> bind(Role role = Role::verified) { return graph.node<Solver>("solver")->bind(op, role); }
  std::unique_ptr<BoundMultiShift> bind_shifts() { return graph.node<MultiShift>("solver")->bind_shifts(op); }
  SolveResult solve(const SolveRequest& request = {}) { return bind()->solve(x, b, request).front(); }
  Json report(const std::string& path = "") const { return graph.node_reports().at("/nodes/solver" + path); }

  Field residual(const Field& solution, const Field& source, double shift = 0) const {
    Field r(op->space());
    op->apply(r, solution);
    axpby(shift, solution, 1.0, r);
    axpby(1.0, source, -1.0, r);
    return r;
  }
  double relative_residual() const { return norm(residual(x, b)) / norm(b); }

  std::unique_ptr<Context> context = tested_context();
  Graph graph;
  OperatorPtr op;
  Field b = noise(op->space(), 1);
  Field x{op->space()};
};

/// 1 + u v^dagger, on a lattice without a checkerboard and with no ability beyond `apply`.
class RankOne final : public Operator {
 public:
  explicit RankOne(const Context& context)
      : u_(noise({context.backend(), std::make_shared<Lattice>(Coordinate{3, 1, 5, 3}), 5}, 2)),
        v_(noise(u_.space(), 3)) {
    axpby(0.5 / (norm(u_) * norm(v_)), u_, 0.0, u_);
  }

  Space space() const override { return u_.space(); }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    copy(out, in);
    for (const Field& field : out) {
      axpby(dot(adjoint == Adjoint::no ? v_ : u_, field), adjoint == Adjoint::no ? u_ : v_, 1.0, field);
    }
  }

 private:
  Field u_;
  Field v_;
};

TEST_SUITE_BEGIN("solver_methods");

TEST_CASE("every method in every precision solves the system that the reference operator states") {
  for (const char* precision : {"double", "single", "half"}) {
    for (const Json& solver : all_methods(precision)) solve_and_verify(easy_job(solver), 1e-12);
  }
}

TEST_CASE("every method works on an operator without abilities, with any components and extents") {
  for (const char* type : {"cg", "bicgstab", "gcr", "fgmres", "ca_gcr", "mr", "richardson", "sap"}) {
    INFO(std::string(type));
    Json solver = method(type);
    if (solver.contains("block")) solver["block"] = {1, 1, 5, 1};
    Problem problem(solver);
    problem.op = std::make_shared<RankOne>(*problem.context);
    problem.b = noise(problem.op->space(), 1);
    problem.x = Field(problem.op->space());
    CHECK(problem.solve().converged);
    CHECK(problem.relative_residual() <= default_tolerance);
  }
}

TEST_CASE("in every method, sources converge independently, be they zero, tiny, huge, NaN, a point or one parity") {
  for (const Json& solver : all_methods("half")) {
    INFO(solver.dump());
    Problem problem(solver);
    const auto b = make_fields(problem.op->space(), 6);
    const auto x = make_fields(problem.op->space(), 6);
    const std::array scales{1e-30, 1e30, 1.0, 1.0, 0.0, std::nan("")};
    for (std::size_t i = 0; i < b.size(); ++i) axpby(scales[i], problem.b, 0.0, b[i]);
    set_zero(b[2][Parity::odd]);
    fill_point(b[3], {0, 0, 0, 0}, 0);
    const SolveRequest request{.tolerances = {1e-3, 1e-4, 1e-5, 1e-7, 1e-7, 1e-7}};
    const std::vector<SolveResult> results = problem.bind()->solve(x, b, request);

    for (int i = 0; i < 4; ++i) {
      CHECK(results[i].converged);
      CHECK(norm(problem.residual(x[i], b[i])) <= request.tolerance(i) * norm(b[i]));
    }
    CHECK((results[4].converged && results[4].iterations == 0 && norm(x[4]) == 0));
    CHECK((!results[5].converged && results[5].iterations == 0));
    CHECK(problem.bind()->solve(problem.x, b[3], {.tolerances = {1e-7}}).front().iterations == results[3].iterations);
    CHECK(download(problem.x) == download(x[3]));
  }
}

TEST_CASE("every method, in either role, uses a guess and relates the residual of a zero source to the first") {
  for (const Json& solver : all_methods("single")) {
    INFO(solver.dump());
    Json patient = solver;
    patient["max_iterations"] = 100;
    Problem problem(patient);
    REQUIRE(problem.solve({.tolerances = {1e-4}}).converged);
    CHECK(problem.solve({.tolerances = {1e-4}, .guess = true}).iterations == 0);
    set_zero(problem.b);
    for (const Role role : {Role::verified, Role::bounded}) {
      const double first = norm(problem.residual(problem.x, problem.b));
      const auto result =
          problem.bind(role)->solve(problem.x, problem.b, {.tolerances = {1e-2}, .guess = true}).front();
      CHECK(result.converged);
      CHECK(norm(problem.residual(problem.x, problem.b)) / first ==
            doctest::Approx(result.true_residual).epsilon(1e-4));
      CHECK(result.true_residual > 0);
    }
  }
}

TEST_CASE("the limit of iterations fails a verified solve, and ends a bounded one without a check") {
  for (Json solver : all_methods("double")) {
    INFO(solver.dump());
    solver["max_iterations"] = 2;
    Problem problem(solver);
    const SolveResult verified = problem.solve({.tolerances = {1e-14}});
    CHECK((!verified.converged && verified.iterations == 2));
    CHECK(verified.failure.find("`max_iterations` is 2") != std::string::npos);
    const int with_check = problem.report()["operator_applications"];

    const SolveResult bounded = problem.bind(Role::bounded)->solve(problem.x, problem.b, {.tolerances = {0}}).front();
    CHECK((bounded.failure.empty() && bounded.iterations == 2));
    CHECK(std::abs(bounded.true_residual / problem.relative_residual() - 1) < 1e-6);
    CHECK(problem.report()["operator_applications"] == 2 * with_check - 1);
  }
}

TEST_CASE("a bounded even_odd makes one pass, also from a guess with a zero source") {
  Problem problem(method("even_odd", {{"solver", method("mr")}}));
  set_zero(problem.b);
  problem.x = noise(problem.b.space(), 2);
  const double first = norm(problem.residual(problem.x, problem.b));
  const auto result = problem.bind(Role::bounded)->solve(problem.x, problem.b, {.tolerances = {0}, .guess = true})[0];
  CHECK((result.failure.empty() && result.iterations == 4 && result.true_residual < 1e-2));
  CHECK(std::abs(norm(problem.residual(problem.x, problem.b)) / first / result.true_residual - 1) < 1e-6);
  CHECK(problem.report()["operator_applications"] == 1);
}

TEST_CASE("an impossible tolerance, divergence and NaN in a link end every method") {
  for (const char* type : {"bicgstab", "gcr", "fgmres", "ca_gcr", "mr"}) {
    INFO(std::string(type));
    Problem problem(method(type, {{"precision", "half"}}));
    CHECK(problem.solve({.tolerances = {1e-25}}).failure.find("beyond double precision") != std::string::npos);
    upload(problem.graph.node<GaugeField>("U")->modify(), std::vector<Complex>(GaugeField::components, std::nan("")),
           5);
    CHECK(problem.solve().failure.find("not finite") != std::string::npos);
  }
  CHECK(!Problem(method("richardson", {{"relaxation", 5}})).solve().failure.empty());
}

TEST_CASE("GCR, FGMRES and CA-GCR find the same minimum of the residual, and MR does not") {
  const auto after_six_steps = [](Json solver) {
    solver["max_iterations"] = 6;
    return Problem(solver, "M", 0.13).solve().true_residual;
  };
  const double least = after_six_steps(method("gcr"));
  CHECK(std::abs(after_six_steps(method("fgmres")) / least - 1) < 1e-10);
  CHECK(std::abs(after_six_steps(method("ca_gcr", {{"restart", 6}})) / least - 1) < 1e-8);
  CHECK(after_six_steps(method("mr")) > 1.01 * least);
}

TEST_CASE("a preconditioner at least halves the iterations") {
  const Json symmetric_sap = method("sap", {{"symmetric", true}, {"solver", method("cg")}});
  const Json even_odd_sap = method("sap", {{"solver", method("even_odd", {{"solver", method("mr")}})}});
  for (const auto& [type, nested] : {std::pair{"cg", method("cg")},
                                     {"cg", symmetric_sap},
                                     {"bicgstab", method("richardson")},
                                     {"gcr", method("sap")},
                                     {"fgmres", even_odd_sap},
                                     {"ca_gcr", method("mr")}}) {
    const auto iterations = [](const Json& solver) {
      return solve_and_verify(easy_job(solver, 0.11), 1e-8).iterations;
    };
    CHECK(2 * iterations(method(type, {{"preconditioner", nested}})) <= iterations(method(type)));
  }
}

TEST_CASE("solvers that say that they are linear and Hermitian are so") {
  const Json steps = method("richardson", {{"relaxation", 0.5}});
  for (const Json& solver : {steps, method("sap", {{"symmetric", true}, {"solver", steps}})}) {
    Problem problem(solver, "N");
    const auto bound = problem.bind(Role::bounded);
    REQUIRE((bound->linear() && bound->hermitian()));
    const std::vector b{problem.b, noise(problem.b.space(), 2)};
    const auto x = make_fields(problem.b.space(), 2);
    bound->solve(x, b, {.tolerances = {0}});
    CHECK(std::abs(dot(b[0], x[1]).read()[0] - dot(x[0], b[1]).read()[0]) < 1e-13 * norm(b[0]) * norm(x[1]));
  }
}

TEST_CASE("an unsound stack is refused when it is bound, with the remedy") {
  const auto under = [](const char* type, const Json& nested) { return method(type, {{"preconditioner", nested}}); };
  const Json deflated = {
      {"type", "deflated"}, {"eigensolver", {{"type", "lanczos"}, {"count", 2}}}, {"solver", method("mr")}};
  for (const auto& stack : {
           std::pair{under("bicgstab", method("mr")),
                     "/solver/preconditioner: bicgstab needs a preconditioner that is"},
           {under("bicgstab", method("sap")), "this one varies; use gcr"},
           {under("bicgstab", method("richardson", {{"tolerance", 0.1}})), "this one varies"},
           {under("bicgstab", method("even_odd", {{"solver", method("gcr")}})), "this one varies"},
           {under("cg", method("gcr")), "/solver/preconditioner: cg needs a Hermitian preconditioner"},
           {under("cg", method("sap", {{"solver", method("cg")}})), "a symmetric sap"},
           {under("gcr", method("mr", {{"heavy_quark_tolerance", 0.1}})), "move the key to the outermost solver"},
           {method("sap", {{"solver", under("gcr", deflated)}}),
            "/eigensolver: an eigensolver cannot serve the blocks"},
           {method("sap", {{"block", {3, 2, 2, 2}}}), "/block: 3 does not divide the x extent 4; use 1, 2 or 4"},
       }) {
    CHECK_THROWS_WITH_AS(Problem(stack.first).bind(), doctest::Contains(stack.second), InputError);
  }
  CHECK_THROWS_WITH_AS(Problem(method("cg")).bind_shifts(), doctest::Contains("use it on the `normal`"), InputError);
  CHECK_THROWS_WITH_AS(Problem(under("cg", method("cg")), "N").bind_shifts(), doctest::Contains("remove this key"),
                       InputError);
}

TEST_CASE("each stopping criterion holds when it is asked for, and only then") {
  for (const Json& solver : {method("cg"), method("bicgstab"), method("gcr", {{"precision", "single"}}),
                             method("even_odd", {{"solver", method("cg")}})}) {
    INFO(solver.dump());
    const auto solved = [&](Json keys) {
      keys.update(solver);
      Problem problem(keys);
      set_zero(problem.b);
      fill_point(problem.x, {0, 0, 0, 0}, 0);
      axpby(100.0, problem.x, 0.0, problem.b);
      CHECK(problem.solve().converged);
      const Field r = problem.residual(problem.x, problem.b);
      return std::pair{norm(r), heavy_quark_residual(r, problem.x)};
    };
    const auto near = [](double value, double bound) { return value <= bound && value > bound / 200; };
    CHECK(near(solved({{"absolute_tolerance", 1e-3}}).first, 1e-3));
    CHECK(near(solved({{"absolute_tolerance", 1e-3}, {"tolerance", 1e-12}}).first, 1e-3));
    CHECK(near(solved({{"absolute_tolerance", 1e-12}, {"tolerance", 1e-5}}).first, 1e-3));
    CHECK(near(solved({{"heavy_quark_tolerance", 1e-5}}).second, 1e-5));
    CHECK(near(solved({{"heavy_quark_tolerance", 1e-9}, {"tolerance", 1e-3}}).second, 1e-9));
    CHECK(near(solved({{"heavy_quark_tolerance", 0.1}, {"tolerance", 1e-10}}).first, 1e-8));
    CHECK(solved({{"tolerance", 1e-3}}).second > 1e-3);
  }
}

TEST_CASE("multi-shift CG meets the tolerance of every shift and source, in every precision") {
  const std::vector shifts{0.1, 0.0, 1e4, 2.0};
  for (const auto& [precision, finishes] :
       {std::pair{"double", false}, {"single", false}, {"single", true}, {"half", false}}) {
    const Json keys{{"precision", precision}, {"finish_in_half", finishes}};
    INFO(keys.dump());
    Problem problem(method("cg", keys), "N");
    const std::array scales{1e-30, 0.0, 1e30, 1.0};
    const auto b = make_fields(problem.op->space(), scales.size());
    const auto x = make_fields(problem.op->space(), b.size() * shifts.size());
    SolveRequest request{.tolerances = {}};
    for (std::size_t i = 0; i < b.size(); ++i) {
      axpby(scales[i], problem.b, 0.0, b[i]);
      request.tolerances.insert(request.tolerances.end(), {1e-12, 1e-6, 1e-12, 1e-10});
    }
    set_zero(b[3][Parity::even]);
    const std::vector<SolveResult> results = problem.bind_shifts()->solve(x, b, shifts, request);
    for (std::size_t n = 0; n < x.size(); ++n) {
      const Field& source = b[n / shifts.size()];
      CHECK(results[n].converged);
      CHECK(norm(problem.residual(x[n], source, shifts[n % shifts.size()])) <= request.tolerance(n) * norm(source));
    }
  }
}

TEST_CASE("in double, all shifts together take the iterations of the smallest") {
  Problem problem(method("cg"), "N", 0.12);
  const int alone = problem.solve().iterations;
  const auto x = make_fields(problem.op->space(), 4);
  const auto results = problem.bind_shifts()->solve(x, problem.b, {0.01, 0, 0.1, 1});
  CHECK(std::abs(problem.report()["iterations"].get<int>() - 2 * alone) <= 1);
  CHECK(results[3].iterations < results[2].iterations);

  Problem limited(method("cg", {{"max_iterations", 5}}), "N");
  const auto cut = limited.bind_shifts()->solve(make_fields(limited.op->space(), 2), limited.b, {0, 1e6});
  CHECK((!cut[0].converged && cut[0].iterations == 5 && cut[1].converged));
}

TEST_CASE("a chronological guess finds what its last solutions span, until it forgets them") {
  for (const char* name : {"M", "N"}) {
    Problem problem(method("chronological", {{"depth", 3}, {"solver", method("gcr")}}), name);
    const auto bound = problem.bind();
    const auto iterations = [&](double step, double tolerance) {
      copy(problem.b, noise(problem.b.space(), 1));
      axpby(step, noise(problem.b.space(), 2), 1.0, problem.b);
      const SolveResult result = bound->solve(problem.x, problem.b, {.tolerances = {tolerance}}).front();
      CHECK(problem.relative_residual() <= tolerance);
      return result.iterations;
    };
    const int cold = iterations(0, 1e-13);
    CHECK(iterations(0, 1e-12) == 0);
    CHECK(iterations(1e-6, 1e-13) < 0.7 * cold);
    CHECK(iterations(2e-6, 1e-11) == 0);
    bound->forget();
    CHECK(iterations(0, 1e-13) == cold);
  }
}

TEST_CASE("a chronological solver combines the caller's guess with its last solutions") {
  for (const char* name : {"M", "N"}) {
    Problem problem(method("chronological", {{"solver", method("gcr")}}), name);
    const auto solution_for = [&](BoundSolver& solver, int seed) {
      Field x(problem.b.space());
      CHECK(solver.solve(x, noise(x.space(), seed), {.tolerances = {1e-13}}).front().converged);
      return x;
    };
    const auto bound = problem.bind();
    solution_for(*bound, 1);
    axpby(1e-20, solution_for(*problem.bind(), 2), 0.0, problem.x);
    copy(problem.b, noise(problem.b.space(), 1));
    axpby(1.0, noise(problem.b.space(), 2), 1.0, problem.b);
    CHECK(bound->solve(problem.x, problem.b, {.tolerances = {1e-11}, .guess = true}).front().iterations == 0);
    CHECK(problem.relative_residual() <= 1e-11);

    axpby(std::nan(""), problem.b, 0.0, problem.x);
    CHECK(!bound->solve(problem.x, problem.b, {.guess = true}).front().converged);
  }
}

TEST_CASE("as a smoother, a chronological solver leaves the guess as it is") {
  const Json smoother = method("mr", {{"max_iterations", 2}});
  std::vector<double> residuals;
  for (const Json& stack : {smoother, method("chronological", {{"solver", smoother}})}) {
    Problem problem(stack);
    const auto bound = problem.bind(Role::bounded);
    bound->solve(problem.x, noise(problem.b.space(), 2));
    copy(problem.x, noise(problem.b.space(), 3));
    bound->solve(problem.x, problem.b, {.guess = true});
    residuals.push_back(problem.relative_residual());
  }
  CHECK(residuals[0] == residuals[1]);
}

TEST_CASE("the report has the work, time and residual history of each solver node") {
  Problem problem(method("gcr", {{"restart", 100}, {"preconditioner", method("richardson", {{"max_iterations", 3}})}}));
  const int iterations = problem.solve().iterations;
  const SolveResult last = problem.solve();
  const Json outer = problem.report();
  const Json inner = problem.report("/preconditioner");
  CHECK((outer["solves"] == 2 && outer["iterations"] == 2 * iterations));
  CHECK(outer["operator_applications"] == 2 * (iterations + 1));
  CHECK((inner["solves"] == 2 * iterations && inner["operator_applications"] == 6 * iterations));
  CHECK((inner["seconds"] > 0 && outer["seconds"] > inner["seconds"]));
  CHECK(outer["residual_history"].size() == iterations + 1);
  CHECK(outer["residual_history"].front() == Json{0, 1.0});
  CHECK(outer["residual_history"].back() == Json{iterations, last.true_residual});

  Problem slow(method("richardson", {{"relaxation", 0.01}, {"max_iterations", 555}}));
  slow.solve();
  const Json history = slow.report()["residual_history"];
  CHECK((history.size() >= 100 && history.size() <= 200 && history.front()[0] == 0 && history.back()[0] == 555));
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
