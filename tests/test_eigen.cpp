// Eigensolvers, eigenspaces and deflation, through their interfaces. command/test_eigenvalues.py has the tasks.
#include <algorithm>

#include "operator_checks.hpp"
#include "trefoil/linear/eigensolver.hpp"
#include "trefoil/linear/normal_operator.hpp"

namespace trefoil::test {
namespace {

/// A small hot field with the operator "M", and an eigensolver "modes".
class Modes {
 public:
  explicit Modes(const Json& eigensolver) : graph_(*context_, {document(eigensolver)}) { graph_.load(); }

  static Json nodes(const Json& eigensolver) {
    Json all = random_operator({2, 2, 4, 4}, {{"kappa", 0.18}, {"mu", 0.01}});
    all["modes"] = eigensolver;
    return all;
  }

  Context& context() const { return *context_; }
  OperatorPtr op() { return graph_.node<Operator>("M"); }
  const Field& links() { return graph_.node<GaugeField>("U")->modify(); }
  Eigenspace space(OperatorPtr op, Role role = Role::verified) {
    return {graph_.node<Eigensolver>("modes"), std::move(op), role};
  }

 private:
  static Json document(const Json& eigensolver) {
    return {{"version", 1}, {"nodes", nodes(eigensolver)}, {"tasks", Json::array()}};
  }

  std::unique_ptr<Context> context_ = tested_context();
  Graph graph_;
};

Json eigensolver(const char* type, int count, const Json& keys = Json::object()) {
  Json node = {{"type", type}, {"count", count}};
  node.update(keys);
  return node;
}

/// A third party's operator with the eigenvalues `value(n)`. If `coupling` is not zero, it is triangular and not
/// normal.
class KnownSpectrum final : public Operator {
 public:
  KnownSpectrum(Space space, std::function<Complex(double)> value, double coupling)
      : space_(std::move(space)), value_(std::move(value)), coupling_(coupling) {}

  Space space() const override { return space_; }
  bool positive() const override { return coupling_ == 0; }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    REQUIRE(adjoint == Adjoint::no);
    for (std::size_t i = 0; i < in.size(); ++i) {
      std::vector<Complex> x = download(in[i]);
      for (std::size_t n = 0; n < x.size(); ++n) {
        x[n] = value_(static_cast<double>(n)) * x[n] + (n + 1 < x.size() ? coupling_ * x[n + 1] : 0);
      }
      upload(out[i], x);
    }
  }

 private:
  Space space_;
  std::function<Complex(double)> value_;
  double coupling_;
};

/// As on a coarse lattice: an odd extent, and 2 spins of 32 colours.
Space coarse_space(const Modes& modes, const Coordinate& extents, Precision precision) {
  return {modes.context().backend(), std::make_shared<Lattice>(extents), 64, precision};
}

/// |A v - lambda v| by the reference operator.
double oracle_residual(const OperatorPtr& oracle, const Eigenpair& pair) {
  const Field v = gathered(pair.vector, oracle->space());
  const Field image(oracle->space());
  oracle->apply(image, v);
  axpby(-pair.value, v, 1.0, image);
  return norm(image);
}

Json deflated_cg(const Json& modes) {
  Json nodes = Modes::nodes(modes);
  nodes["solver"] = {{"type", "deflated"}, {"eigensolver", "modes"}, {"solver", {{"type", "cg"}}}};
  return nodes;
}

TEST_SUITE_BEGIN("eigen");

TEST_CASE("in every precision, Lanczos gives orthonormal vectors with the residuals that the reference finds") {
  std::vector<double> in_double;
  for (const Json& keys : {Json{{"precision", "double"}}, Json{{"precision", "single"}, {"block", 2}},
                           Json{{"precision", "half"}}, Json{{"precision", "half"}, {"chebyshev", 30}}}) {
    INFO(keys.dump());
    const Json node = eigensolver("lanczos", 4, keys);
    Modes modes(node);
    const auto spectrum = modes.space(normal_operator(schur_complement(modes.op(), {}))).current();
    REQUIRE(spectrum->pairs.size() == 4);
    CHECK(spectrum->failure == "");
    const OperatorPtr oracle =
        normal_operator(schur_complement(Nodes(reference_context(), Modes::nodes(node)).op(), {}));
    for (std::size_t i = 0; i < 4; ++i) {
      const Eigenpair& pair = spectrum->pairs[i];
      if (in_double.size() == i) in_double.push_back(pair.value.real());
      CHECK(std::abs(pair.value - in_double[i]) < 1e-14);
      CHECK(pair.residual <= 1e-10);
      CHECK(std::abs(oracle_residual(oracle, pair) / spectrum->norm - pair.residual) < 1e-14);
      for (std::size_t j = 0; j <= i; ++j) {
        CHECK(std::abs(dot(spectrum->pairs[j].vector, pair.vector).read()[0] - (i == j ? 1.0 : 0.0)) < 1e-13);
      }
    }
  }
}

TEST_CASE("Arnoldi finds either end of the spectrum of an operator that is not normal") {
  const auto value = [](double n) { return std::polar(1 + n / 16, n / 300 * std::cos(n)); };
  for (const bool highest : {false, true}) {
    Modes modes(eigensolver("arnoldi", 3, {{"end", highest ? "highest" : "lowest"}, {"tolerance", 1e-13}}));
    const auto op = std::make_shared<KnownSpectrum>(coarse_space(modes, {1, 1, 1, 1}, Precision::double_), value, 0.05);
    const auto spectrum = modes.space(op).current();
    REQUIRE(spectrum->pairs.size() == 3);
    for (int i = 0; i < 3; ++i) CHECK(std::abs(spectrum->pairs[i].value - value(highest ? 61 + i : i)) < 1e-11);
  }
}

TEST_CASE("a bounded search works on a coarse field in half precision, even if it fills the whole space") {
  for (const int sites : {1, 3}) {
    for (const int degree : {0, 20}) {
      Modes modes(eigensolver("lanczos", 32, {{"precision", "half"}, {"chebyshev", degree}}));
      const auto value = [&](double n) { return (n + 1) / (64 * sites); };
      const auto op = std::make_shared<KnownSpectrum>(coarse_space(modes, {1, 1, 1, sites}, Precision::half), value, 0);
      const auto spectrum = modes.space(op, Role::bounded).current();
      REQUIRE(spectrum->pairs.size() == 32);
      for (int i = 0; i < 32; ++i) CHECK(std::abs(spectrum->pairs[i].value - value(i)) < epsilon(Precision::half));
    }
  }
}

TEST_CASE("a multiple of the identity, where every step breaks down, has all its eigenvalues found") {
  for (const double factor : {0.0, 3.0}) {
    Modes modes(eigensolver("lanczos", 5, {{"chebyshev", 9}}));
    const auto value = [&](double /*n*/) { return factor; };
    const auto op = std::make_shared<KnownSpectrum>(coarse_space(modes, {1, 1, 1, 1}, Precision::double_), value, 0);
    const auto spectrum = modes.space(op).current();
    REQUIRE(spectrum->pairs.size() == 5);
    for (const Eigenpair& pair : spectrum->pairs) CHECK(std::abs(pair.value - factor) < 1e-14);
  }
}

TEST_CASE("an eigenspace is shared by the users of one map, and follows the links") {
  Modes modes(eigensolver("lanczos", 2, {{"tolerance", 1e-4}}));
  Eigenspace task = modes.space(normal_operator(modes.op()));
  Eigenspace deflation = modes.space(normal_operator(modes.op()), Role::bounded);
  const auto old = task.current();
  CHECK((task.current() == old));
  CHECK((deflation.current() == old));
  CHECK((modes.space(normal_operator(normal_operator(modes.op())), Role::bounded).current() != old));

  std::vector<Complex> site(GaugeField::components);
  download(modes.links(), site);
  std::swap_ranges(site.begin(), site.begin() + 9, site.begin() + 9);  // Two links of one site.
  upload(modes.links(), site);
  const auto fresh = deflation.current();
  CHECK((fresh != old));
  CHECK((task.current() != fresh));  // What was not verified does not serve a task.
  CHECK(task.current()->pairs[0].value != old->pairs[0].value);
}

TEST_CASE("a deflated solve is right with any eigensolver, however rough its vectors") {
  for (const Json& modes : {eigensolver("lanczos", 6, {{"precision", "half"}, {"tolerance", 1e-12}}),
                            eigensolver("lanczos", 6, {{"max_restarts", 1}}),
                            eigensolver("arnoldi", 4, {{"precision", "single"}, {"max_restarts", 3}})}) {
    solve_and_verify(deflated_cg(modes), 1e-12);
  }
}

TEST_CASE("deflation stands in front of any solver, and serves as a preconditioner") {
  Json job = deflated_cg(eigensolver("lanczos", 6, {{"chebyshev", 15}}));
  job["M"]["kappa"] = 0.13;
  for (const char* type : {"bicgstab", "gcr", "fgmres"}) {
    job["solver"]["solver"] = {{"type", type}, {"precision", "single"}};
    solve_and_verify(job, 1e-12);
  }
  job["solver"]["solver"] = {{"type", "mr"}, {"max_iterations", 4}};
  job["solver"] = Json{{"type", "gcr"}, {"precision", "half"}, {"preconditioner", job["solver"]}};
  solve_and_verify(job, 1e-12);
}

TEST_CASE("deflation saves iterations, also with a guess and after the links have changed") {
  Json job = deflated_cg(eigensolver("lanczos", 24, {{"chebyshev", 30}}));
  job["M"]["kappa"] = 0.25;
  Nodes nodes(tested_context(), job);
  job["solver"] = {{"type", "cg"}};
  Nodes plain(tested_context(), job);
  const auto solver = nodes.solver(nodes.op());
  const auto iterations = [](Nodes& owner, BoundSolver& bound, bool guess) {
    const Field x = noise(owner.op()->space(), 2);
    const SolveResult result = bound.solve(x, noise(x.space(), 1), {.tolerances = {1e-6}, .guess = guess}).front();
    CHECK(result.converged);
    return result.iterations;
  };
  for (const bool guess : {false, true}) {
    CHECK(2 * iterations(nodes, *solver, guess) < iterations(plain, *plain.solver(plain.op()), guess));
    for (Nodes* owner : {&nodes, &plain}) {
      const Field& links = owner->gauge()->modify();
      fill_gaussian(links, RandomStream(11, "test"));
      owner->context().service<GaugeKernels>()->project_to_su3(links);
    }
  }
}

TEST_CASE("a deflated batch may hold a zero source, and sources of any scale") {
  Nodes nodes(tested_context(), deflated_cg(eigensolver("lanczos", 4)));
  const Space space = nodes.op()->space();
  const auto x = make_fields(space, 4);
  const auto b = make_fields(space, 4);
  const std::array scales{1.0, 0.0, 1e-30, 1e30};
  for (int i = 0; i < 4; ++i) axpby(scales.at(i), noise(space, 1), 0.0, b[i]);
  const auto solver = nodes.solver(nodes.op());
  for (const SolveResult& result : solver->solve(x, b)) CHECK(result.converged);
  for (int i = 1; i < 4; ++i) CHECK(std::abs(norm(x[i]) / norm(x[0]) - scales.at(i)) <= 1e-8 * scales.at(i));

  const double before = norm(x[0]);
  CHECK(solver->solve(x[0], b[1], {.guess = true}).front().converged);
  CHECK(norm(x[0]) < 1e-8 * before);
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
