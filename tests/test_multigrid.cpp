// Multigrid as a solver: its shapes, the systems that it preconditions, and its life cycle.
#include "operator_checks.hpp"
#include "trefoil/linear/adaptive.hpp"

namespace trefoil::test {
namespace {

/// A light quark on a small thermalised field.
Json light_quark(const Json& multigrid, const char* file = "hmc_4x6x4x8_f64.ildg") {
  Json nodes = {
      {"U", {{"type", "gauge_file"}, {"path", source_file("tests/data/") + file}}},
      {"M", {{"type", "twisted_clover"}, {"gauge", "U"}, {"kappa", 0.145}, {"mu", 0.01}, {"csw", 1.769}}},
      {"mg", {{"type", "multigrid"}, {"operator", "M"}, {"self_check", true}}},
      {"solver", {{"type", "gcr"}, {"precision", "single"}, {"preconditioner", "mg"}, {"max_iterations", 100}}}};
  nodes["mg"].update(multigrid);
  return nodes;
}

Json short_smoother() { return {{"type", "ca_gcr"}, {"restart", 3}, {"max_iterations", 3}}; }

Json level_of(const Coordinate& block, int vectors, const Json& keys = Json::object()) {
  Json level = {{"block", block},
                {"vectors", vectors},
                {"smoother", short_smoother()},
                {"setup_solver", {{"type", "cg"}, {"max_iterations", 30}}},
                {"refresh_solver", {{"type", "cg"}, {"max_iterations", 10}}}};
  level.update(keys);
  return level;
}

Json two_levels(const Json& keys = Json::object()) { return {{"levels", {level_of({2, 2, 2, 2}, 12, keys)}}}; }

Json three_levels(const Json& keys = Json::object()) {
  return {{"levels", {level_of({2, 2, 2, 2}, 12), level_of({1, 1, 1, 2}, 8, keys)}}};
}

Json report_of(Nodes& nodes) {
  Json report;
  nodes.node<Node>("mg")->describe(report);
  return report;
}

/// Recomputes the residual, which the solver has also done itself.
int iterations_for(BoundSolver& solver, const Operator& op) {
  const Field b = noise(op.space(), 1);
  const Field x(op.space());
  const SolveResult result = solver.solve(x, b).front();
  const Field r(op.space());
  op.apply(r, x);
  axpby(1.0, b, -1.0, r);
  CHECK(norm(r) <= 1e-10 * norm(b));
  return result.iterations;
}

/// A step of about `size` in each link.
void move_links(Nodes& nodes, int seed, double size) {
  const Field& links = nodes.gauge()->modify();
  axpby(size, noise(links.space(), seed), 1.0, links);
  nodes.context().service<GaugeKernels>()->project_to_su3(links);
}

/// With the smoother alone, a solve takes about twice as many.
constexpr int few_iterations = 35;

}  // namespace

TEST_SUITE("multigrid_quick") {
  TEST_CASE("three levels solve in few iterations") {
    const Json nodes =
        light_quark({{"levels", {level_of({2, 2, 2, 2}, 6), level_of({1, 1, 1, 1}, 4)}}}, "hmc_4x4x4x4_f64.ildg");
    CHECK(solve_and_verify(nodes, 1e-10).iterations < few_iterations);
  }
}

TEST_SUITE("multigrid") {
  TEST_CASE("the coarse correction is what makes it fast") {
    Json nodes = light_quark(two_levels());
    const int with_it = solve_and_verify(nodes, 1e-10).iterations;
    nodes["solver"]["max_iterations"] = 1000;
    nodes["solver"]["preconditioner"] = {{"type", "even_odd"}, {"solver", short_smoother()}};
    CHECK(with_it < few_iterations);
    CHECK(2 * with_it < solve_and_verify(nodes, 1e-10).iterations);
  }

  TEST_CASE("the lighter the quark, the larger the mu factor of the coarsest of three lattices") {
    for (const bool direct : {false, true}) {
      const int light = direct || tested_context()->backend()->uses_host_memory() ? 8 : 25;
      const int least = direct ? 1 : 2;
      for (const auto& [mu, factor] :
           {std::pair{0.01, least}, {0.0005, light}, {-0.0005, light}, {1e-9, 32}, {0.0, least}}) {
        Json job = light_quark(three_levels());
        job["M"]["mu"] = mu;
        job["mg"]["levels"][1]["direct"] = direct;
        Nodes nodes(tested_context(), job);
        nodes.node<Node>("mg");
        const Json levels = nodes.settled("mg")["levels"];
        CHECK(levels[0]["mu_factor"] == 1);
        CHECK(levels[1]["mu_factor"] == factor);
      }
    }
  }

  TEST_CASE("a direct solve on the coarsest lattice is as good as a tight one, and follows the links") {
    const auto iterations_with = [](const Json& keys) {
      Nodes nodes(tested_context("t"), light_quark(three_levels(keys)));
      std::vector<int> counts;
      for (const OperatorPtr& op :
           {OperatorPtr(nodes.node<Operator>("M")), adjoint_operator(nodes.node<Operator>("M"))}) {
        counts.push_back(iterations_for(*nodes.node<Solver>("solver")->bind(op, Role::verified), *op));
        move_links(nodes, 1, 0.05);
      }
      counts.push_back(nodes.reports()["/nodes/mg/levels/0/coarse_solver"]["iterations"]);
      return counts;
    };
    const Json tight = {{"type", "gcr"}, {"restart", 32}, {"max_iterations", 200}, {"tolerance", 1e-4}};
    const std::vector<int> wanted = iterations_with({{"coarse_solver", tight}});
    const std::vector<int> direct = iterations_with({{"direct", true}});
    for (std::size_t n = 0; n < wanted.size(); ++n) CHECK(std::abs(direct[n] - wanted[n]) <= 1 + wanted[n] / 20);
  }

  TEST_CASE("only a GPU solves a tiny coarsest lattice directly by default") {
    Nodes nodes(tested_context(), light_quark(three_levels()));
    nodes.node<Node>("mg");
    const Json last = nodes.settled("mg")["levels"][1];
    CHECK(last.contains("direct") == !nodes.context().backend()->uses_host_memory());
    CHECK(last.contains("coarse_solver") != last.contains("direct"));
  }

  TEST_CASE("bootstraps make good vectors of rough ones") {
    const auto iterations_after = [](int bootstraps) {
      Json keys = three_levels();
      keys["levels"][0]["setup_solver"] = short_smoother();
      keys["bootstraps"] = bootstraps;
      return solve_and_verify(light_quark(keys), 1e-10).iterations;
    };
    const int bootstrapped = iterations_after(2);
    CHECK(bootstrapped < few_iterations);
    CHECK(4 * bootstrapped < 3 * iterations_after(0));
  }

  TEST_CASE("any block that divides the lattice works, in two to four levels and both cycles") {
    const Json first = level_of({2, 3, 2, 2}, 16);  // leaves 2x2x2x4
    for (const Json& keys : std::vector<Json>{
             {{"levels", {level_of({2, 6, 2, 2}, 24)}}},
             {{"levels", {first, level_of({1, 1, 1, 2}, 9)}}, {"cycle", "V"}},
             {{"levels", {first, level_of({1, 2, 1, 1}, 12), level_of({1, 1, 2, 2}, 8)}}},
             Json::object(),
         }) {
      CHECK(solve_and_verify(light_quark(keys), 1e-10, "xt").iterations < few_iterations);
    }
  }

  TEST_CASE("every precision works on every level, and for either eigensolver") {
    for (const char* precision : {"double", "single", "half"}) {
      const auto solver = [&](const char* type, int limit) {
        return Json{{"type", type}, {"max_iterations", limit}, {"precision", precision}};
      };
      Json keys = three_levels({{"vectors", 16},
                                {"deflation",
                                 {{"type", precision[0] == 's' ? "arnoldi" : "lanczos"},
                                  {"count", 4},
                                  {"precision", precision},
                                  {"max_restarts", 5}}}});
      keys["precision"] = precision;
      for (Json& level : keys["levels"]) {
        level.update({{"pre_smoother", solver("mr", 2)},
                      {"smoother", solver("gcr", 4)},
                      {"coarse_solver", solver("fgmres", 8)},
                      {"setup_solver", solver("cg", 30)}});
      }
      CHECK(solve_and_verify(light_quark(keys), 1e-12).iterations < few_iterations);
    }
  }

  TEST_CASE("a level may be stored more finely than the one before it") {
    CHECK(solve_and_verify(light_quark(three_levels({{"storage", "single"}})), 1e-10).iterations < few_iterations);
  }

  TEST_CASE("a refresh keeps what the coarse vectors stand for") {
    const Json idle = {{"type", "richardson"}, {"relaxation", 1e-6}, {"max_iterations", 1}};
    Nodes nodes(tested_context(), light_quark(three_levels({{"refresh_solver", idle}})));
    const auto solver = nodes.solver(nodes.op());
    const auto inner_iterations = [&] {
      const auto cycles = [&] { return nodes.reports()["/nodes/mg/levels/0/coarse_solver"]; };
      const int before = cycles().is_null() ? 0 : cycles()["iterations"].get<int>();
      iterations_for(*solver, *nodes.op());
      return cycles()["iterations"].get<int>() - before;
    };
    const int first = inner_iterations();
    nodes.node<Adaptive>("mg")->refresh();
    CHECK(inner_iterations() < 1.1 * first);
  }

  TEST_CASE("one setup serves adjoints, Schur complements, rho, and other masses") {
    Json job = light_quark(three_levels({{"deflation", {{"type", "lanczos"}, {"count", 6}, {"tolerance", 1e-3}}}}));
    for (const auto& [name, mu] : {std::pair{"minus", -0.01}, {"heavy", 0.1}}) (job[name] = job["M"])["mu"] = mu;
    job["rho"] = {{"type", "schur"}, {"operator", "M"}, {"rho", 0.05}};
    Nodes nodes(tested_context(), job);
    const OperatorPtr m = nodes.op();
    std::vector<OperatorPtr> systems{m,
                                     nodes.op("minus"),
                                     nodes.op("heavy"),
                                     nodes.op("rho"),
                                     schur_complement(m, {Parity::even, false}),
                                     schur_complement(m, {Parity::odd, true}),
                                     schur_complement(adjoint_operator(m), {Parity::odd, true})};
    std::vector<std::unique_ptr<BoundSolver>> solvers;
    for (const OperatorPtr& system : systems) {
      for (const OperatorPtr& op : {system, adjoint_operator(system)}) {
        INFO("system ", solvers.size());
        CHECK(iterations_for(*solvers.emplace_back(nodes.solver(op)), *op) < few_iterations);
      }
    }
    const Json report = report_of(nodes);
    CHECK(report["setups"] == 1);
    CHECK(report["eigensolves"] == 1);
    for (const Json& level : report["levels"]) {
      CHECK(level["hop_builds"] == 1);
      CHECK(level["diagonal_builds"] == 4);
    }
  }

  TEST_CASE("rho is added to the odd sites alone") {
    Json job = random_operator({4, 4, 4, 4});
    job["S"] = {{"type", "schur"}, {"operator", "M"}};
    (job["rho"] = job["S"])["rho"] = 0.3;
    Nodes nodes(tested_context(), job);
    const Field x = noise(nodes.op("S")->space(), 1);
    const auto y = make_fields(x.space(), 2);
    nodes.op("S")->apply(y[0], x);
    nodes.op("rho")->apply(y[1], x);
    axpby(-1.0, y[0], 1.0, y[1]);
    std::vector<Complex> wanted = download(x);
    for (std::size_t n = 0; n < wanted.size(); ++n) wanted[n] *= Complex(0, n % 12 < 6 ? 0.3 : -0.3);
    upload(y[0], wanted);
    axpby(-1.0, y[0], 1.0, y[1]);
    CHECK(norm(y[1]) < 1e-14 * norm(y[0]));
  }

  TEST_CASE("deflation spares the coarsest solver iterations, also for the adjoint") {
    for (const bool adjoint : {false, true}) {
      std::vector<int> coarsest;
      for (const Json& keys :
           {Json::object(), Json{{"deflation", {{"type", "lanczos"}, {"count", 24}, {"tolerance", 1e-4}}}}}) {
        Json job = light_quark({{"levels", {level_of({2, 3, 2, 2}, 8, keys)}}});
        job["coarsest"] = {{"type", "gcr"}, {"tolerance", 0.05}, {"restart", 30}, {"max_iterations", 200}};
        job["mg"]["levels"][0].update({{"coarse_solver", "coarsest"}, {"mu_factor", 1}});
        Nodes nodes(tested_context(), job);
        const OperatorPtr op = adjoint ? adjoint_operator(nodes.op()) : nodes.op();
        iterations_for(*nodes.solver(op), *op);
        Json report;
        nodes.node<Node>("coarsest")->describe(report);
        coarsest.push_back(report["iterations"]);
      }
      CHECK(coarsest[1] < 0.8 * coarsest[0]);
    }
  }

  TEST_CASE("it coarsens the doublet") {
    Json nodes = light_quark(two_levels({{"vectors", 24}}));
    nodes["M"] = {{"type", "twisted_clover_doublet"},
                  {"gauge", "U"},
                  {"kappa", 0.145},
                  {"mubar", 0.02},
                  {"epsbar", 0.01},
                  {"csw", 1.769}};
    CHECK(solve_and_verify(nodes, 1e-10).iterations < few_iterations);
  }

  TEST_CASE("ten rounds of new links, refresh and solve keep iterations and memory flat") {
    Nodes nodes(tested_context(), light_quark(three_levels()));
    const auto solver = nodes.solver(nodes.op());
    const int first = iterations_for(*solver, *nodes.op());
    const MemoryPool& pool = nodes.context().backend()->pool();
    std::vector<std::pair<std::size_t, std::size_t>> memory;
    const Field start(nodes.gauge()->links().space());
    copy(start, nodes.gauge()->links());
    for (int round = 0; round < 10; ++round) {
      copy(nodes.gauge()->modify(), start);  // A random walk would make the quark heavy, and the solves easy.
      move_links(nodes, round, 0.03);
      nodes.node<Adaptive>("mg")->refresh();
      CHECK(iterations_for(*solver, *nodes.op()) <= first + 2);
      memory.emplace_back(pool.in_use(), pool.peak());
    }
    CHECK(memory.back() == memory.front());
    const Json report = report_of(nodes);
    CHECK(report["setups"] == 1);
    CHECK(report["refreshes"] == 10);
    CHECK(report["levels"][1]["hop_builds"] == 11);
  }

  TEST_CASE("the vectors are refreshed by age, and set up anew on unrelated links") {
    Json keys = two_levels();
    keys.update({{"refresh_age", 3}, {"refresh_growth", 100}});
    Nodes nodes(tested_context(), light_quark(keys));
    const auto solver = nodes.solver(nodes.op());
    for (int round = 0; round <= 6; ++round) {
      solver->prepare();
      CHECK(report_of(nodes)["refreshes"] == round / 3);
      CHECK(report_of(nodes)["levels"][0]["hop_builds"] == round + 1);
      move_links(nodes, round, 0.01);
    }
    move_links(nodes, 10, 10);
    solver->prepare();
    CHECK(report_of(nodes)["setups"] == 2);
  }

  TEST_CASE("the vectors are refreshed once the links have drifted, and keep their quality") {
    Nodes nodes(tested_context(), light_quark(three_levels()));
    const auto solver = nodes.solver(nodes.op());
    const int first = iterations_for(*solver, *nodes.op());
    for (const auto& [distance, refreshes] : {std::pair{0.003, 0}, {0.1, 1}}) {
      move_links(nodes, refreshes, distance);
      CHECK(iterations_for(*solver, *nodes.op()) <= first + 2);
      CHECK(report_of(nodes)["refreshes"] == refreshes);
    }
  }

  TEST_CASE("growth in iterations asks for a refresh at the next change of the links") {
    Nodes nodes(tested_context(), light_quark(two_levels()));
    const auto cycle = nodes.node<Solver>("mg")->bind(nodes.op(), Role::bounded);
    const auto refreshes_after = [&](const Outcome& outcome) {
      CHECK_FALSE(cycle->review(outcome));
      move_links(nodes, outcome.iterations, 0.01);
      cycle->prepare();
      return report_of(nodes)["refreshes"];
    };
    cycle->prepare();
    CHECK(refreshes_after({20, 1e-10, false}) == 0);
    CHECK(refreshes_after({12, 1e-5, false}) == 0);
    CHECK(refreshes_after({13, 1e-5, false}) == 1);
    CHECK(refreshes_after({26, 1e-10, false}) == 1);
  }

  TEST_CASE("a solve that fails on spoilt vectors gets one fresh setup, and succeeds") {
    Json job = light_quark(two_levels());
    job["solver"]["max_iterations"] = few_iterations;
    job["mg"]["fallback"] = false;
    Nodes nodes(tested_context(), job);
    const auto multigrid = nodes.node<Adaptive>("mg");
    multigrid->prepare();
    const Snapshot snapshot = multigrid->snapshot();
    for (int i = 0; i < 12; ++i) copy(snapshot.sets[0][i], noise(snapshot.sets[0][i].space(), i));
    multigrid->resume(snapshot.state);
    CHECK(iterations_for(*nodes.solver(nodes.op()), *nodes.op()) > few_iterations);
    CHECK(report_of(nodes)["retries"] == 1);
    CHECK(report_of(nodes)["setups"] == 2);
  }

  TEST_CASE("a resumed snapshot gives the same bits") {
    Json keys = three_levels({{"deflation", {{"type", "lanczos"}, {"count", 4}, {"max_restarts", 3}}}});
    keys["refresh_age"] = 2;
    Nodes first(tested_context(), light_quark(keys));
    Nodes second(tested_context(), light_quark(keys));
    const auto next_solution = [](Nodes& nodes, int round) {
      move_links(nodes, round, 0.02);
      const Field x(nodes.op()->space());
      nodes.solver(nodes.op())->solve(x, noise(x.space(), 1));
      return download(x);
    };
    for (const int round : {0, 1}) {
      next_solution(first, round);
      move_links(second, round, 0.02);
    }
    const Snapshot saved = first.node<Adaptive>("mg")->snapshot();
    const Snapshot fields = second.node<Adaptive>("mg")->snapshot();
    for (std::size_t level = 0; level < saved.sets.size(); ++level) {
      for (std::size_t i = 0; i < saved.sets[level].size(); ++i)
        upload(fields.sets[level][i], download(saved.sets[level][i]));
    }
    second.node<Adaptive>("mg")->resume(Json::parse(saved.state.dump()));
    for (const int round : {2, 3}) CHECK(next_solution(first, round) == next_solution(second, round));
    CHECK(report_of(second)["setups"] == 0);
    CHECK(report_of(second)["refreshes"] == 1);
  }
}

}  // namespace trefoil::test
