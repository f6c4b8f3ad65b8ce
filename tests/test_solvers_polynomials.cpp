// The fixed polynomials, and the fused steps that they are made of.
#include "operator_checks.hpp"
#include "trefoil/linear/wrapped_operator.hpp"

namespace trefoil::test {
namespace {

Json with_forms(const Json& solver, double kappa = 0.12) {
  Json nodes = random_operator({4, 4, 2, 4}, {{"kappa", kappa}, {"csw", 1}});
  nodes["S"] = {{"type", "schur"}, {"operator", "M"}, {"symmetric", true}};
  nodes["N"] = {{"type", "normal"}, {"operator", "S"}};
  nodes["solver"] = solver;
  return nodes;
}

/// What a bounded solver leaves of the noise that polynomials are fitted to.
double reduction_by(const Json& solver, Precision precision, double kappa) {
  Nodes nodes(tested_context(), with_forms(solver, kappa));
  const OperatorPtr op = in_precision(nodes.op("S"), precision);
  const Field b(op->space());
  fill_gaussian(b, RandomStream(0, "polynomial"));
  const Field x(op->space());
  nodes.node<Solver>("solver")->bind(op, Role::bounded)->solve(x, b, {.tolerances = {0}});
  return distance(applied(*op, x), b);
}

int iterations_on_normal(const Json& solver) {
  Nodes nodes(tested_context(), with_forms(solver, 0.2));
  const OperatorPtr op = nodes.op("N");
  const Field b = noise(op->space(), 1);
  const Field x(op->space());
  const int iterations = nodes.solver(op)->solve(x, b).front().iterations;
  CHECK(distance(applied(*op, x), b) <= default_tolerance);
  return iterations;
}

TEST_SUITE_BEGIN("fused_steps");

TEST_CASE("fused steps and updates equal applications followed by axpby") {
  Nodes nodes(tested_context(), with_forms({{"type", "cg"}}));
  const std::array weights{Complex(0.7, 0.2), Complex(1.1, -0.4)};
  for (const OperatorPtr& op :
       {nodes.op(), nodes.op("S"), schur_complement(nodes.op(), {}), shifted_operator(nodes.op("S"), 0.4),
        adjoint_operator(schur_complement(nodes.op(), {Parity::even, true}))}) {
    const Field b = noise(op->space(), 1);
    const Field fused = noise(op->space(), 2);
    const Field plain = noise(op->space(), 2);
    take_steps(*op, fused, b, weights);
    for (const Complex weight : weights) {
      axpby(-weight, applied(*op, plain), 1.0, plain);
      axpby(weight, b, 1.0, plain);
    }
    apply_axpby(*op, weights[0], b, weights[1], fused, Adjoint::yes);
    axpby(weights[0], applied(*op, b, Adjoint::yes), weights[1], plain);
    CHECK(distance(fused, plain) < 10 * epsilon(Precision::double_));

    const double square = apply_separate_update(*op, {fused, plain, -0.3, b, Adjoint::yes}).read_real().front();
    axpby(-0.3, applied(*op, b, Adjoint::yes), 1.0, plain);
    CHECK(distance(fused, plain) < 10 * epsilon(Precision::double_));
    CHECK(std::sqrt(square) == doctest::Approx(norm(plain)).epsilon(1e-13));
  }
}

TEST_CASE("normal steps equal applications of the operator and its adjoint, for one field and for a batch") {
  Json doublet = with_forms({{"type", "cg"}});
  doublet["M"].erase("mu");
  doublet["M"].update({{"type", "twisted_clover_doublet"}, {"mubar", 0.3}, {"epsbar", 0.2}});
  Json without_clover = with_forms({{"type", "cg"}});
  without_clover["M"]["csw"] = 0;
  const std::array weights{Complex(0.7, 0.2), Complex(1.1, -0.4)};
  for (const Json& job : {with_forms({{"type", "cg"}}), doublet, without_clover}) {
    Nodes nodes(tested_context(), job);
    for (const OperatorPtr& op : {nodes.op(), nodes.op("S"), schur_complement(nodes.op(), {})}) {
      const Field plain = noise(op->space(), 2);
      for (const Complex weight : weights) axpby(-weight, applied(*op, applied(*op, plain), Adjoint::yes), 1.0, plain);
      for (const auto& [precision, count] : {std::pair{Precision::double_, 1}, {Precision::half, 4}}) {
        const OperatorPtr rounded = in_precision(op, precision);
        const auto fused = make_fields(rounded->space(), count);
        for (const Field& field : fused) copy(field, noise(op->space(), 2));
        take_normal_steps(*rounded, fused, weights);
        CHECK(distance(fused.back(), plain) < 20 * epsilon(precision));
      }
    }
  }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("solver_methods");

TEST_CASE("a polynomial leaves of its noise what GCR of its degree does, in every precision") {
  for (const auto& [degree, kappa] : {std::pair{1, 0.12}, {4, 0.12}, {12, 0.19}, {32, 0.22}}) {
    const Json gcr{{"type", "gcr"}, {"restart", degree}, {"max_iterations", degree}};
    const double least = reduction_by(gcr, Precision::double_, kappa);
    for (const Precision precision : {Precision::double_, Precision::single, Precision::half}) {
      INFO("degree ", gcr["restart"], " in ", name_of(precision));
      const double got = reduction_by({{"type", "polynomial"}, {"max_iterations", degree}}, precision, kappa);
      CHECK(std::abs(got - least) < 200 * epsilon(precision));
    }
  }
}

TEST_CASE("a polynomial is a linear preconditioner, also in a precision of its own") {
  const int plain = solve_and_verify(with_forms({{"type", "bicgstab"}}), 1e-10).iterations;
  for (const char* precision : {"double", "single"}) {
    const Json polynomial{{"type", "polynomial"}, {"max_iterations", 4}, {"precision", precision}};
    const Json solver{{"type", "bicgstab"}, {"preconditioner", polynomial}};
    CHECK(2 * solve_and_verify(with_forms(solver), 1e-10).iterations < plain);
  }
}

TEST_CASE("a Chebyshev polynomial divides the steps of cg by nearly its degree") {
  const int plain = iterations_on_normal({{"type", "cg"}});
  for (const char* precision : {"double", "half"}) {
    const Json chebyshev{{"type", "chebyshev"}, {"degree", 7}, {"precision", precision}};
    CHECK(4 * iterations_on_normal({{"type", "cg"}, {"preconditioner", chebyshev}}) < plain);
  }
}

TEST_CASE("the polynomials are refused where they would be unsound") {
  const auto refuses = [](const Json& solver, const char* phrase) {
    const auto bind = [&] {
      Nodes nodes(tested_context(), with_forms(solver));
      nodes.solver(nodes.op());
    };
    CHECK_THROWS_WITH_AS(bind(), doctest::Contains(phrase), InputError);
  };
  refuses({{"type", "polynomial"}}, "checks no residual");
  refuses({{"type", "chebyshev"}}, "checks no residual");
  refuses({{"type", "gcr"}, {"preconditioner", {{"type", "chebyshev"}}}}, "needs a positive operator");
  refuses({{"type", "cg"}, {"preconditioner", {{"type", "chebyshev"}, {"degree", 4}}}}, "use an odd one");
  refuses({{"type", "cg"}, {"preconditioner", {{"type", "polynomial"}}}}, "Hermitian");
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
