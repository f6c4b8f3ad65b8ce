// The forces of quda.h.
#include <cmath>
#include <vector>

#include "gauge_paths.hpp"
#include "links.hpp"
#include "operators.hpp"

using namespace trefoil_quda;

namespace {

void check_format_of_momenta(const QudaGaugeParam& param) {
  TREFOIL_REQUIRE_VALUE(param, gauge_order, QUDA_QDP_GAUGE_ORDER);
  TREFOIL_REQUIRE_VALUE(param, cpu_prec, QUDA_DOUBLE_PRECISION);
  TREFOIL_REQUIRE_VALUE(param, overwrite_mom, 1);
  TREFOIL_REQUIRE_VALUE(param, return_result_mom, 1);
  TREFOIL_REQUIRE_VALUE(param, use_resident_mom, 0);
  TREFOIL_REQUIRE_VALUE(param, make_resident_mom, 0);
}

}  // namespace

/// The paths are those of the action with c1 = c_R / (c_P + 8 c_R) and beta = -(3/2) dt (c_P + 8 c_R). Their links get
/// a field of their own, so that the loaded ones stay.
int computeGaugeForceQuda(void* momenta, void* links, int*** paths, int* lengths, double* coefficients, int count, int,
                          double dt, QudaGaugeParam* param) {
  Library::serve(__func__, [&](Library& library) {
    check_format_of_momenta(given(param, "param"));
    TREFOIL_REQUIRE_VALUE(*param, make_resident_gauge, 0);
    require(count >= 1, "count", "at least 1");
    const auto size = static_cast<std::size_t>(count);
    const PathWeights weights = weights_of_paths(&given(paths, "paths"), {&given(lengths, "lengths"), size},
                                                 {&given(coefficients, "coefficients"), size});
    const double sum = weights.staple + 8 * weights.rectangle;
    const double c1 = weights.rectangle == 0 ? 0 : weights.rectangle / sum;
    require(std::isfinite(c1), "coefficients", "such that a staple's and 8 times a rectangle's do not cancel");

    Resident& resident = library.on_lattice(*param);
    Context& context = resident.context;
    const std::string gauge = context.node(resident.blank_gauge);
    const std::string action = context.node({{"type", "gauge_action"}, {"beta", 1}, {"c1", c1}});
    receive_links(library, gauge, links, *param);
    check(trefoil_add_force(context.handle(), action.c_str(), gauge.c_str(), -1.5 * dt * sum,
                            context.directions(momenta, "momenta")));
  });
  return 0;
}

void computeTMCloverForceQuda(void* momenta, void** x, void** x0, double* coefficients, int count,
                              QudaGaugeParam* gauge_param, QudaInvertParam* param, int detratio) {
  Library::serve(__func__, [&](Library& library) {
    check_format_of_momenta(given(gauge_param, "gauge_param"));
    TREFOIL_REQUIRE_VALUE(given(param, "param"), matpc_type, QUDA_MATPC_ODD_ODD_ASYMMETRIC);
    TREFOIL_REQUIRE_VALUE(*param, dagger, QUDA_DAG_YES);
    require(count >= 1, "count", "at least 1");
    const bool doublet = is_doublet(*param);
    require(!doublet || param->evmax > 0, "evmax", "above 0 for a doublet");

    Resident& resident = library.with_links();
    const std::string schur = schur_node(resident, *param);
    expect_spinors(resident, *param);
    std::vector<double> weights(&given(coefficients, "coefficients"), coefficients + count);
    for (double& weight : weights) weight /= 4 * param->kappa * param->kappa * (doublet ? param->evmax : 1);

    // For a doublet, tmLQCD sets detratio to leave out the trace-log, and passes no x0.
    const bool ratio = detratio != 0 && !doublet;
    const double trace_log = detratio != 0 ? 0 : doublet ? -1 : -2;
    const Context& context = resident.context;
    check(trefoil_add_determinant_force(context.handle(), schur.c_str(), TREFOIL_ADJOINT | TREFOIL_GAMMA5, count,
                                        weights.data(), context.pieces(count, x, "x"),
                                        ratio ? context.pieces(count, x0, "x0") : nullptr, trace_log,
                                        context.directions(momenta, "momenta")));
  });
}
