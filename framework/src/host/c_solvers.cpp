// The functions of trefoil.h for operators and solvers. The host's operator is `scale` times ours, so its solution is
// ours over `scale`, and both have the same residual.
#include <algorithm>

#include "session.hpp"
#include "trefoil/linear/adaptive.hpp"
#include "trefoil/linear/eigensolver.hpp"

using namespace trefoil;
using namespace trefoil::host;

namespace {

/// Throws NotConverged for the first that failed. `item` is "source" or "shift".
void deliver(const std::vector<SolveResult>& solved, const char* item, trefoil_result* results) {
  for (std::size_t i = 0; results != nullptr && i < solved.size(); ++i) {
    results[i] = {solved[i].converged ? 1 : 0, solved[i].iterations, solved[i].true_residual};
  }
  const auto failed = std::ranges::find(solved, false, &SolveResult::converged);
  if (failed == solved.end()) return;
  throw NotConverged(text("{} {} has the residual {:.2e} after {} iterations: {}", item, failed - solved.begin(),
                          failed->true_residual, failed->iterations, failed->failure));
}

}  // namespace

trefoil_status trefoil_apply(trefoil_context* context, const char* op, int flags, int count, const double* in,
                             double* out) {
  return with_session(context, [&](Session& session) {
    require_flags(flags, TREFOIL_ADJOINT | TREFOIL_GAMMA5);
    require_count(count, "count");
    not_null(out, "out");
    const HostOperator a = session.host_operator(op, flags);
    const auto fields = session.converter().read(not_null(in, "in"), count, a.op->space(), a.in);
    const auto images = make_fields(a.op->space(), count);
    a.op->apply(images, fields, a.adjoint);
    session.converter().write(out, images, a.out, a.scale);
  });
}

trefoil_status trefoil_solve(trefoil_context* context, const char* solver, const char* op, int flags, int count,
                             const double* b, double* x, trefoil_result* results) {
  return with_session(context, [&](Session& session) {
    require_flags(flags, TREFOIL_ADJOINT | TREFOIL_GUESS | TREFOIL_GAMMA5);
    require_count(count, "count");
    not_null(b, "b");
    not_null(x, "x");
    const bool adjoint = (flags & TREFOIL_ADJOINT) != 0;
    const bool guess = (flags & TREFOIL_GUESS) != 0;
    const auto recipe = session.node<Solver>(solver, "a solver");
    const HostOperator a = session.host_operator(op, flags);
    auto& bound = session.bound<BoundSolver>(solver, a, adjoint ? "adjoint" : "solve",
                                             [&] { return recipe->bind(adjoint ? adjoint_operator(a.op) : a.op); });
    bound.prepare();

    const Converter& converter = session.converter();
    const Space space = a.op->space();
    const auto sources = converter.read(b, count, space, a.out);
    const auto solutions = guess ? converter.read(x, count, space, a.in, 1 / a.scale) : make_fields(space, count);
    const std::vector<SolveResult> solved = bound.solve(solutions, sources, {.guess = guess});
    converter.write(x, solutions, a.in, 1 / a.scale);
    deliver(solved, "source", results);
  });
}

trefoil_status trefoil_solve_shifts(trefoil_context* context, const char* solver, const char* op, int count,
                                    const double* shifts, const double* b, double* x, trefoil_result* results) {
  return with_session(context, [&](Session& session) {
    require_count(count, "count");
    not_null(shifts, "shifts");
    not_null(x, "x");
    const auto recipe = session.node<MultiShift>(solver, "a solver for many shifts, such as cg");
    const HostOperator a = session.host_operator(op);
    std::vector<double> ours;
    for (const double shift : std::span(shifts, count)) {
      require_finite(shift, "a shift");
      if (shift < 0) throw InputError(text("a shift is {}; give 0 or more", shift));
      ours.push_back(shift / a.scale);
    }
    auto& bound = session.bound<BoundMultiShift>(solver, a, "shifts", [&] { return recipe->bind_shifts(a.op); });

    const auto source = session.converter().read(not_null(b, "b"), 1, a.op->space(), a.out);
    const auto solutions = make_fields(a.op->space(), count);
    const std::vector<SolveResult> solved = bound.solve(solutions, source, ours);
    session.converter().write(x, solutions, a.in, 1 / a.scale);
    deliver(solved, "shift", results);
  });
}

trefoil_status trefoil_eigensolve(trefoil_context* context, const char* eigensolver, const char* op, int room,
                                  double* values, double* vectors, int* found) {
  return with_session(context, [&](Session& session) {
    require_count(room, "room", 0);
    *not_null(found, "found") = 0;
    if (room > 0) not_null(values, "values");
    const auto recipe = session.node<Eigensolver>(eigensolver, "an eigensolver");
    const HostOperator a = session.host_operator(op);
    auto& eigenspace = session.bound<Eigenspace>(
        eigensolver, a, "eigen", [&] { return std::make_unique<Eigenspace>(recipe, a.op, Role::verified); });

    const std::shared_ptr<const Spectrum> spectrum = eigenspace.current();
    *found = static_cast<int>(spectrum->pairs.size());
    std::vector<Field> wanted;
    for (int i = 0; i < std::min(room, *found); ++i) {
      reinterpret_cast<Complex*>(values)[i] = a.scale * spectrum->pairs[i].value;
      wanted.push_back(spectrum->pairs[i].vector);
    }
    if (vectors != nullptr) session.converter().write(vectors, wanted, a.in);
    eigenspace.require_converged(*spectrum);
  });
}

trefoil_status trefoil_multigrid(trefoil_context* context, const char* node, int request) {
  return with_session(context, [&](Session& session) {
    constexpr const char* kind = "a multigrid, or a node that holds one inline";
    constexpr std::array actions{&Adaptive::prepare, &Adaptive::refresh, &Adaptive::reset};
    if (request < TREFOIL_UPDATE || request > TREFOIL_RESET) {
      throw InputError(text("the request is {}; use TREFOIL_UPDATE, TREFOIL_REFRESH or TREFOIL_RESET", request));
    }
    session.node<Node>(node, kind);
    const Config config = session.config(node);
    auto within = config.nodes_with<Adaptive>();
    std::erase_if(within, [&](const auto& entry) { return !(entry.first + "/").starts_with(config.path() + "/"); });
    if (within.empty()) session.refuse(node, kind);
    for (const auto& [path, adaptive] : within) (*adaptive.*actions[request])();
  });
}
