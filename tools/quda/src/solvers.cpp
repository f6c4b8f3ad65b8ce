// The solves of quda.h: the host says what to solve and how precisely, and the options say how to tune it.
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "operators.hpp"

using namespace trefoil_quda;

namespace {

const char* method_of(const QudaInvertParam& param) {
  if (param.inv_type == QUDA_CG_INVERTER) return "cg";
  if (param.inv_type == QUDA_BICGSTAB_INVERTER) return "bicgstab";
  require(param.inv_type == QUDA_GCR_INVERTER, "inv_type", "CG, BICGSTAB or GCR");
  return "gcr";
}

bool uses_multigrid(const QudaInvertParam& param) { return param.inv_type_precondition == QUDA_MG_INVERTER; }

Json tuned_method(const Options& options, const QudaInvertParam& param) {
  Json method{{"type", method_of(param)}, {"precision", "single"}};
  if (uses_multigrid(param)) method["restart"] = 8;
  if (!options.host_tuning) return method;
  require(param.cuda_prec_sloppy != QUDA_INVALID_PRECISION, "cuda_prec_sloppy", "set for the host's tuning");
  if (param.cuda_prec_sloppy == QUDA_DOUBLE_PRECISION) method["precision"] = "double";
  if (param.cuda_prec_sloppy == QUDA_HALF_PRECISION) method["precision"] = "half";
  if (param.inv_type == QUDA_CG_INVERTER) method["reliable_delta"] = param.reliable_delta;
  if (param.inv_type == QUDA_GCR_INVERTER) method["restart"] = param.gcrNkrylov;
  return method;
}

/// The node that iterates, within any that wrap it.
Json& innermost(Json& stack) { return stack.contains("solver") ? innermost(stack["solver"]) : stack; }

/// The tolerance goes where it bounds the host's own system: on `even_odd`, or else on the method.
std::string limited_solver(Library& library, const char* role, Json stack, const QudaInvertParam& param,
                           double tolerance) {
  Json shown = stack;
  if (uses_multigrid(param)) innermost(shown)["preconditioner"] = "multigrid";
  library.log.say_once(QUDA_SUMMARIZE, fmt::format("{}: {}", role, shown.dump()));

  const bool absolute = param.residual_type == QUDA_L2_ABSOLUTE_RESIDUAL;
  require(absolute || param.residual_type == QUDA_L2_RELATIVE_RESIDUAL, "residual_type", "L2_RELATIVE or L2_ABSOLUTE");
  require(tolerance > 0 && (absolute ? std::isfinite(tolerance) : tolerance < 1), "tol or tol_offset",
          "above 0, and below 1 if it is relative");
  require(param.maxiter >= 1, "maxiter", "at least 1");
  innermost(stack)["max_iterations"] = std::min(param.maxiter, 1'000'000'000);
  (stack["type"] == "even_odd" ? stack : innermost(stack))[absolute ? "absolute_tolerance" : "tolerance"] = tolerance;
  return library.resident->context.node(stack);
}

std::string multigrid_for(Resident& resident, const QudaInvertParam& param) {
  require(param.inv_type == QUDA_GCR_INVERTER, "inv_type", "QUDA_GCR_INVERTER with multigrid");
  require(param.solution_type != QUDA_MATPCDAG_MATPC_SOLUTION, "solution_type", "MAT or MATPC with multigrid");
  require(!is_doublet(param), "twist_flavor", "one flavour with multigrid");
  return resident.multigrid(param.preconditioner, "preconditioner").node;
}

struct Stack {
  const char* role;
  Json nodes;
};

Stack stack_for(Library& library, const QudaInvertParam& param) {
  const Options& options = library.options;
  const char* role = uses_multigrid(param) ? "outer" : method_of(param);
  Json method = options.overridden(role, tuned_method(options, param));
  if (uses_multigrid(param)) {
    innermost(method)["preconditioner"] = multigrid_for(*library.resident, param);
  } else if (param.inv_type_precondition != QUDA_INVALID_INVERTER) {
    library.log.say_once(QUDA_SUMMARIZE, "inv_type_precondition is not followed, since it is no multigrid.");
  }
  const bool on_all_sites = param.solve_type == QUDA_DIRECT_SOLVE || param.solve_type == QUDA_NORMOP_SOLVE;
  if (param.solution_type != QUDA_MAT_SOLUTION || (options.host_tuning && on_all_sites)) return {role, method};
  Json even_odd = options.overridden("even_odd", {{"type", "even_odd"}});
  even_odd["solver"] = method;
  return {role, even_odd};
}

void warn_of_negated_links(Library& library, const QudaInvertParam& param) {
  if (!library.resident->phases.negated || param.solution_type == QUDA_MAT_SOLUTION) return;
  library.log.say_once(QUDA_SILENT,
                       "warning: U_t is negated on the last slice, which tmLQCD's own operators do not match, so its "
                       "HMC is wrong; use FermionBC = theta and UseCompression = 18");
}

/// tmLQCD takes iter >= maxiter for a failure, and sees no other. So exactly the solves that failed report that.
void report_solve(const Log& log, QudaInvertParam& param, trefoil_status status,
                  std::span<const trefoil_result> results, Clock::time_point start) {
  if (status != TREFOIL_NOT_CONVERGED) check(status);
  const int iterations = std::ranges::max(results, {}, &trefoil_result::iterations).iterations;
  param.iter = status == TREFOIL_OK ? std::min(iterations, param.maxiter - 1) : param.maxiter;
  param.true_res = std::ranges::max(results, {}, &trefoil_result::true_residual).true_residual;
  param.secs = seconds_since(start);
  param.gflops = 0;
  if (status != TREFOIL_OK) {
    log.warn(fmt::format("a solve has failed, and reports maxiter: {}", trefoil_last_error()));
  } else if (param.verbosity >= QUDA_SUMMARIZE) {
    log.say(QUDA_SUMMARIZE, fmt::format("{} iterations in {:.3f} s, to the relative residual {:.2e}", iterations,
                                        param.secs, param.true_res));
  }
}

}  // namespace

void invertQuda(void* x, void* b, QudaInvertParam* param) {
  Library::serve(__func__, [&](Library& library) {
    const Clock::time_point start = Clock::now();
    Resident& resident = library.with_links();
    const Operator op = host_operator(resident, given(param, "param"));
    const Stack stack = stack_for(library, *param);
    const std::string solver = limited_solver(library, stack.role, stack.nodes, *param, param->tol);
    expect_spinors(resident, *param);
    warn_of_negated_links(library, *param);

    // The recurrence for many shifts is also the faster one for a single positive system.
    const bool as_shift = param->solution_type == QUDA_MATPCDAG_MATPC_SOLUTION && stack.nodes["type"] == "cg" &&
                          !stack.nodes.contains("preconditioner");
    const double no_shift = 0;
    trefoil_context* context = resident.context.handle();
    const auto* source = static_cast<const double*>(b);
    auto* solution = static_cast<double*>(x);
    trefoil_result result{};
    const trefoil_status status =
        as_shift
            ? trefoil_solve_shifts(context, solver.c_str(), op.node.c_str(), 1, &no_shift, source, solution, &result)
            : trefoil_solve(context, solver.c_str(), op.node.c_str(), op.flags, 1, source, solution, &result);
    report_solve(library.log, *param, status, {&result, 1}, start);
  });
}

void invertMultiShiftQuda(void** x, void* b, QudaInvertParam* param) {
  Library::serve(__func__, [&](Library& library) {
    const Clock::time_point start = Clock::now();
    TREFOIL_REQUIRE_VALUE(given(param, "param"), solution_type, QUDA_MATPCDAG_MATPC_SOLUTION);
    TREFOIL_REQUIRE_VALUE(*param, inv_type, QUDA_CG_INVERTER);
    require(!uses_multigrid(*param), "inv_type_precondition", "no multigrid for many shifts");
    const int count = param->num_offset;
    require(count >= 1 && count <= QUDA_MAX_MULTI_SHIFT, "num_offset", "from 1 to 32");

    Resident& resident = library.with_links();
    const Operator op = host_operator(resident, *param);
    const Json method = library.options.overridden("shifts", tuned_method(library.options, *param));
    const double tolerance = *std::min_element(param->tol_offset, param->tol_offset + count);
    const std::string solver = limited_solver(library, "shifts", method, *param, tolerance);
    expect_spinors(resident, *param);
    warn_of_negated_links(library, *param);

    const Context& context = resident.context;
    std::vector<trefoil_result> results(count);
    const trefoil_status status =
        trefoil_solve_shifts(context.handle(), solver.c_str(), op.node.c_str(), count, param->offset,
                             static_cast<const double*>(b), context.pieces(count, x, "x"), results.data());
    report_solve(library.log, *param, status, results, start);
  });
}
