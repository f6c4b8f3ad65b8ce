// From a QudaInvertParam to Trefoil's operators. A field that its dslash_type has no use for may be stale.
#include "operators.hpp"

#include <cmath>

namespace trefoil_quda {
namespace {

bool is_twisted(const QudaInvertParam& param) {
  return param.dslash_type == QUDA_TWISTED_MASS_DSLASH || param.dslash_type == QUDA_TWISTED_CLOVER_DSLASH;
}

bool has_clover(const QudaInvertParam& param) {
  return param.dslash_type == QUDA_CLOVER_WILSON_DSLASH || param.dslash_type == QUDA_TWISTED_CLOVER_DSLASH;
}

double finite_value(double value, const char* name) {
  require(std::isfinite(value), name, "finite");
  return value;
}

/// Without the links and their boundary. QUDA's gamma_5 is minus Trefoil's, so the twisted masses change sign.
Json dirac_keys(const QudaInvertParam& param) {
  const double mu = is_twisted(param) ? 0.0 - finite_value(param.mu, "mu") : 0;
  const double csw = has_clover(param) ? finite_value(param.clover_coeff, "clover_coeff") / param.kappa : 0;
  if (!is_doublet(param)) return {{"type", "twisted_clover"}, {"kappa", param.kappa}, {"mu", mu}, {"csw", csw}};
  return {{"type", "twisted_clover_doublet"},
          {"kappa", param.kappa},
          {"mubar", mu},
          {"epsbar", finite_value(param.epsilon, "epsilon")},
          {"csw", csw}};
}

double rho_of(const QudaInvertParam& param) { return 0.0 - 2 * param.kappa * finite_value(param.tm_rho, "tm_rho"); }

void check_operator(const QudaInvertParam& param) {
  if (std::isnan(param.kappa)) {
    refuse(
        "kappa has not been set. tmLQCD leaves it so when it inverts a doublet first: in its input, put a one-flavour "
        "operator with the same kappa and UseExternalInverter = quda before the doublet");
  }
  require(param.kappa > 0 && std::isfinite(param.kappa), "kappa", "above 0");
  require(is_twisted(param) || has_clover(param) || param.dslash_type == QUDA_WILSON_DSLASH, "dslash_type",
          "that of the Wilson, clover, twisted-mass or twisted-clover operator");
  require(is_twisted(param) ? is_doublet(param) || param.twist_flavor == QUDA_TWIST_SINGLET : !is_doublet(param),
          "twist_flavor", "a singlet or a doublet for a twisted dslash_type, and no doublet for another");
  require(!has_clover(param) || param.clover_coeff != 0 || param.clover_csw == 0, "clover_coeff",
          "kappa times csw, since clover_csw is not read");
  TREFOIL_REQUIRE_VALUE(param, clover_rho, 0);
  TREFOIL_REQUIRE_VALUE(param, mass_normalization, QUDA_KAPPA_NORMALIZATION);
}

}  // namespace

bool is_doublet(const QudaInvertParam& param) { return param.twist_flavor == QUDA_TWIST_NONDEG_DOUBLET; }

std::string dirac_node(Resident& resident, const QudaInvertParam& param) {
  check_operator(param);
  Json dirac = dirac_keys(param);
  dirac["gauge"] = loaded_gauge;
  dirac["boundary"] = resident.phases.boundary();
  return resident.context.node(dirac);
}

std::string schur_node(Resident& resident, const QudaInvertParam& param) {
  const std::string dirac = dirac_node(resident, param);
  const QudaMatPCType type = param.matpc_type;
  const bool symmetric = type == QUDA_MATPC_EVEN_EVEN || type == QUDA_MATPC_ODD_ODD;
  const bool odd = type == QUDA_MATPC_ODD_ODD || type == QUDA_MATPC_ODD_ODD_ASYMMETRIC;
  require(symmetric || odd || type == QUDA_MATPC_EVEN_EVEN_ASYMMETRIC, "matpc_type", "set for a single parity");
  require(param.tm_rho == 0 || (param.dslash_type == QUDA_TWISTED_CLOVER_DSLASH && !is_doublet(param) && !symmetric),
          "tm_rho", "0, except in an asymmetric Schur complement of one twisted-clover flavour");
  return resident.context.node({{"type", "schur"},
                                {"operator", dirac},
                                {"parity", odd ? "odd" : "even"},
                                {"symmetric", symmetric},
                                {"rho", rho_of(param)}});
}

std::string normal_node(Resident& resident, const std::string& of, bool dagger_last) {
  return resident.context.node({{"type", "normal"}, {"operator", of}, {"adjoint", dagger_last}});
}

Operator host_operator(Resident& resident, const QudaInvertParam& param) {
  const bool dagger = param.dagger != QUDA_DAG_NO;
  if (param.solution_type == QUDA_MATPCDAG_MATPC_SOLUTION) {
    return {normal_node(resident, schur_node(resident, param), dagger)};
  }
  const int flags = dagger ? TREFOIL_ADJOINT : 0;
  if (param.solution_type == QUDA_MATPC_SOLUTION) return {schur_node(resident, param), flags};
  require(param.solution_type == QUDA_MAT_SOLUTION, "solution_type", "MAT, MATPC or MATPCDAG_MATPC");
  require(param.tm_rho == 0, "tm_rho", "0 for QUDA_MAT_SOLUTION");
  return {dirac_node(resident, param), flags};
}

void expect_spinors(Resident& resident, const QudaInvertParam& param) {
  TREFOIL_REQUIRE_VALUE(param, cpu_prec, QUDA_DOUBLE_PRECISION);
  TREFOIL_REQUIRE_VALUE(param, dirac_order, QUDA_DIRAC_ORDER);
  const bool chiral = param.gamma_basis == QUDA_CHIRAL_GAMMA_BASIS;
  require(chiral || param.gamma_basis == QUDA_DEGRAND_ROSSI_GAMMA_BASIS, "gamma_basis", "CHIRAL or DEGRAND_ROSSI");
  resident.context.set_layout("gamma_basis", chiral ? "tmlqcd" : "degrand_rossi");
}

}  // namespace trefoil_quda

using namespace trefoil_quda;

void MatQuda(void* out, void* in, QudaInvertParam* param) {
  Library::serve(__func__, [&](Library& library) {
    Resident& resident = library.with_links();
    const Operator op = host_operator(resident, given(param, "param"));
    expect_spinors(resident, *param);
    check(trefoil_apply(resident.context.handle(), op.node.c_str(), op.flags, 1, static_cast<const double*>(in),
                        static_cast<double*>(out)));
  });
}

void printQudaInvertParam(QudaInvertParam* param) {
  Library::serve(__func__, [&](Library& library) {
    const Json dirac = dirac_keys(given(param, "param"));
    library.log.print(fmt::format(
        "operator {}\nrho {}\n{} tolerance {}, at most {} iterations", dirac.dump(), rho_of(*param),
        param->residual_type == QUDA_L2_ABSOLUTE_RESIDUAL ? "absolute" : "relative", param->tol, param->maxiter));
  });
}
