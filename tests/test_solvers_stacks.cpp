// Any solver nests in any other where the mathematics allows: random stacks, checked with the reference operator.
#include <random>

#include "operator_checks.hpp"

namespace trefoil::test {
namespace {

/// Builds sound stacks. It uses the engine's raw numbers, which are the same in every standard library.
class RandomStacks {
 public:
  explicit RandomStacks(int seed) : engine_(seed) {}

  Json verified(int depth, bool has_blocks) {
    const int choice = one_of({0, 1, 2, 3, 4, 5, 6});
    if (choice == 6) return deflated(verified(depth, has_blocks));
    if (choice == 0) return {{"type", "chronological"}, {"solver", verified(depth, has_blocks)}};
    if (choice <= 2 && has_blocks) return even_odd(verified(depth, false));
    return any(depth, has_blocks);
  }

 private:
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[engine_() % values.size()];
  }

  Json node(const std::string& type) {
    Json solver{{"type", type}};
    if (one_of({true, true, false})) solver["precision"] = one_of({"double", "single", "half"});
    return solver;
  }

  Json nesting(const char* type, const Json& inner) {
    Json solver = node(type);
    solver["solver"] = inner;
    return solver;
  }

  Json even_odd(const Json& inner) {
    Json solver = nesting("even_odd", inner);
    solver["parity"] = one_of({"even", "odd"});
    solver["symmetric"] = one_of({false, true});
    return solver;
  }

  Json deflated(const Json& inner) {
    Json eigensolver = node(one_of({"lanczos", "arnoldi"}));
    eigensolver.update({{"count", 3}, {"tolerance", 1e-3}, {"max_restarts", 2}});
    return {{"type", "deflated"}, {"eigensolver", eigensolver}, {"solver", inner}};
  }

  Json sap(const Json& inner, bool symmetric) {
    Json solver = nesting("sap", inner);
    solver["block"] = {one_of({1, 2, 4}), 2, one_of({1, 2}), one_of({2, 4})};
    solver["symmetric"] = symmetric;
    return solver;
  }

  Json limited(Json solver) {
    solver["max_iterations"] = one_of({1, 2, 3});
    return solver;
  }

  Json any(int depth, bool has_blocks) {
    const std::string type = one_of({"cg", "bicgstab", "gcr", "fgmres", "ca_gcr", "mr", "richardson", "sap"});
    if (type == "sap") {
      ++open_saps_;
      const Json inner = bounded(std::max(depth - 1, 0), has_blocks);
      --open_saps_;
      return sap(inner, one_of({false, true}));
    }
    Json solver = node(type);
    if (type == "gcr" || type == "fgmres") solver["restart"] = one_of({2, 5, 20});
    if (depth == 0 || one_of({true, false, false, false})) return solver;
    solver["preconditioner"] = type == "cg"         ? hermitian(depth - 1)
                               : type == "bicgstab" ? linear(depth - 1, has_blocks)
                                                    : bounded(depth - 1, has_blocks);
    return solver;
  }

  Json bounded(int depth, bool has_blocks) {
    if (has_blocks && one_of({true, false, false})) return even_odd(bounded(depth, false));
    const Json solver = limited(any(depth, has_blocks));
    return open_saps_ == 0 && one_of({true, false, false, false}) ? deflated(solver) : solver;
  }

  Json linear(int depth, bool has_blocks) {
    if (has_blocks && one_of({true, false, false})) return even_odd(linear(depth, false));
    return limited(depth > 0 && one_of({true, false}) ? sap(linear(depth - 1, has_blocks), false) : node("richardson"));
  }

  Json hermitian(int depth) {
    if (depth > 0 && one_of({true, false})) return limited(sap(hermitian(depth - 1), true));
    Json solver = limited(node(one_of({"cg", "richardson"})));
    if (solver["type"] == "richardson") solver["relaxation"] = 0.7;
    return solver;
  }

  std::mt19937 engine_;
  int open_saps_ = 0;  ///< Deflation within one is unsound.
};

TEST_SUITE_BEGIN("solver_stacks");

TEST_CASE("random sound stacks solve the system that the reference operator states") {
  // At this kappa, even the stationary methods converge.
  Json nodes = random_operator({4, 2, 2, 4}, {{"kappa", 0.07}, {"csw", 1}});
  for (int seed = 0; seed < 100; ++seed) {
    INFO("seed ", seed);
    nodes["solver"] = RandomStacks(seed).verified(2, true);
    solve_and_verify(nodes, 1e-11, seed % 5 == 0 ? "xt" : "");
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
