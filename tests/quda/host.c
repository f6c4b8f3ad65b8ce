#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int flavours_of(Quark quark) { return quark.epsbar != 0 ? 2 : 1; }

QudaGaugeParam gauge_param(void) {
  QudaGaugeParam param = newQudaGaugeParam();
  const int extents[4] = {LX, LY, LZ, local_t};
  memcpy(param.X, extents, sizeof extents);
  param.anisotropy = 1;
  param.type = QUDA_WILSON_LINKS;
  param.gauge_order = QUDA_QDP_GAUGE_ORDER;
  param.cpu_prec = param.cuda_prec = QUDA_DOUBLE_PRECISION;
  param.reconstruct = QUDA_RECONSTRUCT_NO;
  param.t_boundary = QUDA_PERIODIC_T;
  return param;
}

QudaGaugeParam force_param(void) {
  QudaGaugeParam param = gauge_param();
  param.overwrite_mom = param.return_result_mom = QUDA_BOOLEAN_YES;
  return param;
}

QudaInvertParam invert_param(Quark quark, QudaSolutionType solution) {
  const int whole = solution == QUDA_MAT_SOLUTION;
  const int doublet = flavours_of(quark) == 2;
  const int twisted = quark.mu != 0 || quark.rho != 0 || (quark.csw == 0 && !whole);
  QudaInvertParam param = newQudaInvertParam();
  if (quark.csw != 0) {
    param.dslash_type = twisted ? QUDA_TWISTED_CLOVER_DSLASH : QUDA_CLOVER_WILSON_DSLASH;
  } else {
    param.dslash_type = twisted ? QUDA_TWISTED_MASS_DSLASH : QUDA_WILSON_DSLASH;
  }
  param.twist_flavor = doublet ? QUDA_TWIST_NONDEG_DOUBLET : twisted ? QUDA_TWIST_SINGLET : QUDA_TWIST_NO;
  param.Ls = flavours_of(quark);
  param.kappa = quark.kappa;
  param.mu = twisted ? -quark.mu : 0.7;
  param.epsilon = doublet ? quark.epsbar : 0.7;
  param.clover_coeff = quark.kappa * quark.csw;
  param.clover_csw = 0.7;
  param.tm_rho = -quark.rho / (2 * quark.kappa);
  param.mass_normalization = QUDA_KAPPA_NORMALIZATION;

  param.solution_type = solution;
  param.matpc_type = whole ? QUDA_MATPC_EVEN_EVEN : QUDA_MATPC_ODD_ODD_ASYMMETRIC;
  param.gamma_basis = whole ? QUDA_CHIRAL_GAMMA_BASIS : QUDA_DEGRAND_ROSSI_GAMMA_BASIS;
  param.dagger = solution == QUDA_MATPCDAG_MATPC_SOLUTION ? QUDA_DAG_YES : QUDA_DAG_NO;
  param.dirac_order = QUDA_DIRAC_ORDER;
  param.cpu_prec = param.cuda_prec = QUDA_DOUBLE_PRECISION;

  param.inv_type = QUDA_CG_INVERTER;
  param.inv_type_precondition = QUDA_INVALID_INVERTER;
  param.solve_type = QUDA_NORMOP_PC_SOLVE;
  param.residual_type = QUDA_L2_RELATIVE_RESIDUAL;
  param.tol = 1e-12;
  param.tol_hq = 0.1;
  param.maxiter = 1000;
  param.cuda_prec_sloppy = QUDA_DOUBLE_PRECISION;
  param.reliable_delta = 1e-4;
  param.gcrNkrylov = 10;
  return param;
}

QudaEigParam eig_param(QudaInvertParam* dirac, QudaEigSpectrumType end) {
  QudaEigParam param = newQudaEigParam();
  param.invert_param = dirac;
  param.eig_type = QUDA_EIG_TR_LANCZOS;
  param.spectrum = end;
  param.use_pc = param.use_norm_op = QUDA_BOOLEAN_TRUE;
  param.n_conv = param.n_ev = param.block_size = 1;
  param.n_kr = 48;
  param.max_restarts = 1000;
  param.tol = 1e-6;
  return param;
}

QudaMultigridParam multigrid_param(QudaInvertParam* dirac) {
  QudaMultigridParam param = newQudaMultigridParam();
  param.invert_param = dirac;
  param.n_level = 2;
  for (int i = 0; i < param.n_level; ++i) {
    for (int d = 0; d < 4; ++d) param.geo_block_size[i][d] = i == 0 ? 2 : 1;
    param.n_vec[i] = 6;
    param.mu_factor[i] = 1 + 2 * i;
    param.setup_inv_type[i] = QUDA_CG_INVERTER;
    param.setup_tol[i] = 1e-6;
    param.setup_maxiter[i] = 20;
    param.smoother[i] = QUDA_CA_GCR_INVERTER;
    param.smoother_tol[i] = 0.25;
    param.nu_post[i] = 4;
    param.coarse_solver[i] = QUDA_GCR_INVERTER;
    param.coarse_solver_tol[i] = 0.25;
    param.coarse_solver_maxiter[i] = 74 + i;
  }
  return param;
}

void use_multigrid(QudaInvertParam* param, void* multigrid) {
  param->inv_type = QUDA_GCR_INVERTER;
  param->solve_type = QUDA_DIRECT_PC_SOLVE;
  param->inv_type_precondition = QUDA_MG_INVERTER;
  param->preconditioner = multigrid;
}

void make_paths(Paths* paths, double beta, double c1) {
  for (int d = 0; d < 4; ++d) {
    paths->all[d] = paths->of_direction[d];
    for (int i = 0; i < 24; ++i) {
      const int axis = (d + 1 + i % 3) % 4;
      const int e = i % 6 < 3 ? axis : 7 - axis;
      const int shapes[4][5] = {
          {e, 7 - d, 7 - e}, {e, 7 - d, 7 - d, 7 - e, d}, {e, e, 7 - d, 7 - e, 7 - e}, {d, e, 7 - d, 7 - d, 7 - e}};
      memcpy(paths->steps[d][i], shapes[i / 6], sizeof shapes[0]);
      paths->of_direction[d][i] = paths->steps[d][i];
      paths->lengths[i] = i < 6 ? 3 : 5;
      paths->coefficients[i] = -2.0 / 3 * beta * (i < 6 ? 1 - 8 * c1 : c1);
    }
  }
}

void offer_solvers(const char* text) {
  char path[] = "/tmp/trefoil-solvers-XXXXXX";
  FILE* file = fdopen(mkstemp(path), "w");
  if (file == NULL || fputs(text, file) < 0 || fclose(file) != 0) abort();
  setenv("TREFOIL_QUDA_SOLVERS", path, 1);
}

void forget_solvers(void) {
  unlink(getenv("TREFOIL_QUDA_SOLVERS"));
  unsetenv("TREFOIL_QUDA_SOLVERS");
}
