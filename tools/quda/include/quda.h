/* Trefoil behind the part of QUDA's interface that tmLQCD uses. docs/tmlqcd.md is the guide.
 *
 * Sources that are written for QUDA compile against this header. Binaries do not carry over: the layouts of the structs
 * and the values of the constants are Trefoil's own.
 *
 * Arrays     are in double, with the even sites first and x fastest. Links and momenta are four pointers, for x, y, z
 *            and t. A spinor is [parity][flavour][site][spin][colour].
 * Fields     under "Meaning" are honoured, or refused by name. Those under "Tuning" are followed with
 *            TREFOIL_QUDA_TUNING=host. Those under "Without effect" steer how QUDA works, and cannot change an answer.
 * Calls      are made by all ranks, from one thread.
 * Failure    ends the program with a message. Only a solve that does not converge returns, with iter = maxiter.
 */
#ifndef TREFOIL_QUDA_H
#define TREFOIL_QUDA_H
/* NOLINTBEGIN(modernize-*,readability-enum-initial-value) */

#include <stdio.h>

#define QUDA_VERSION_MAJOR 1
#define QUDA_VERSION_MINOR 1
#define QUDA_VERSION_SUBMINOR 0

#define QUDA_MAX_DIM 6
#define QUDA_MAX_MG_LEVEL 5
#define QUDA_MAX_MULTI_SHIFT 32

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Constants. Where a list starts at 1, a field that is 0 has not been set. ---- */

typedef enum { QUDA_SILENT, QUDA_SUMMARIZE, QUDA_VERBOSE, QUDA_DEBUG_VERBOSE } QudaVerbosity;
typedef enum { QUDA_BOOLEAN_FALSE, QUDA_BOOLEAN_TRUE, QUDA_BOOLEAN_NO = 0, QUDA_BOOLEAN_YES = 1 } QudaBoolean;
typedef enum { QUDA_DAG_NO, QUDA_DAG_YES } QudaDagType;
typedef enum {
  QUDA_INVALID_PRECISION,
  QUDA_HALF_PRECISION,
  QUDA_SINGLE_PRECISION,
  QUDA_DOUBLE_PRECISION
} QudaPrecision;
typedef enum { QUDA_CPU_FIELD_LOCATION = 1, QUDA_CUDA_FIELD_LOCATION } QudaFieldLocation;

typedef enum { QUDA_WILSON_LINKS = 1, QUDA_SMEARED_LINKS } QudaLinkType;
typedef enum { QUDA_PERIODIC_T = 1, QUDA_ANTI_PERIODIC_T } QudaTboundary;
typedef enum { QUDA_QDP_GAUGE_ORDER = 1 } QudaGaugeFieldOrder;
typedef enum { QUDA_GAUGE_FIXED_NO = 1 } QudaGaugeFixed;
typedef enum { QUDA_RECONSTRUCT_NO = 1, QUDA_RECONSTRUCT_12 } QudaReconstructType;
typedef enum { QUDA_GAUGE_SMEAR_WILSON_FLOW = 1 } QudaGaugeSmearType;

typedef enum {
  QUDA_WILSON_DSLASH = 1,
  QUDA_CLOVER_WILSON_DSLASH,
  QUDA_TWISTED_MASS_DSLASH,
  QUDA_TWISTED_CLOVER_DSLASH
} QudaDslashType;
typedef enum { QUDA_TWIST_NO = 1, QUDA_TWIST_SINGLET, QUDA_TWIST_NONDEG_DOUBLET } QudaTwistFlavorType;
typedef enum { QUDA_CHIRAL_GAMMA_BASIS = 1, QUDA_DEGRAND_ROSSI_GAMMA_BASIS } QudaGammaBasis;
typedef enum { QUDA_DIRAC_ORDER = 1 } QudaDiracFieldOrder;
typedef enum { QUDA_PACKED_CLOVER_ORDER = 1 } QudaCloverFieldOrder;
typedef enum { QUDA_KAPPA_NORMALIZATION = 1 } QudaMassNormalization;
typedef enum {
  QUDA_MATPC_INVALID,
  QUDA_MATPC_EVEN_EVEN,
  QUDA_MATPC_ODD_ODD,
  QUDA_MATPC_EVEN_EVEN_ASYMMETRIC,
  QUDA_MATPC_ODD_ODD_ASYMMETRIC
} QudaMatPCType;

typedef enum { QUDA_MAT_SOLUTION = 1, QUDA_MATPC_SOLUTION, QUDA_MATPCDAG_MATPC_SOLUTION } QudaSolutionType;
typedef enum { QUDA_DIRECT_SOLVE = 1, QUDA_NORMOP_SOLVE, QUDA_DIRECT_PC_SOLVE, QUDA_NORMOP_PC_SOLVE } QudaSolveType;
typedef enum { QUDA_L2_RELATIVE_RESIDUAL = 1, QUDA_L2_ABSOLUTE_RESIDUAL } QudaResidualType;
typedef enum {
  QUDA_INVALID_INVERTER,
  QUDA_CG_INVERTER,
  QUDA_CGNE_INVERTER,
  QUDA_BICGSTAB_INVERTER,
  QUDA_GCR_INVERTER,
  QUDA_MR_INVERTER,
  QUDA_MG_INVERTER,
  QUDA_CA_CG_INVERTER,
  QUDA_CA_CGNE_INVERTER,
  QUDA_CA_CGNR_INVERTER,
  QUDA_CA_GCR_INVERTER
} QudaInverterType;
typedef enum { QUDA_DEFAULT_NORMALIZATION = 1 } QudaSolverNormalization;
typedef enum { QUDA_PRESERVE_SOURCE_YES = 1 } QudaPreserveSource;
typedef enum { QUDA_INVALID_SCHWARZ, QUDA_ADDITIVE_SCHWARZ } QudaSchwarzType;
typedef enum { QUDA_POWER_BASIS = 1, QUDA_CHEBYSHEV_BASIS } QudaCABasis;

typedef enum { QUDA_EIG_TR_LANCZOS = 1, QUDA_EIG_BLK_TR_LANCZOS, QUDA_EIG_IR_ARNOLDI } QudaEigType;
typedef enum {
  QUDA_SPECTRUM_SR_EIG = 1,
  QUDA_SPECTRUM_LR_EIG,
  QUDA_SPECTRUM_SM_EIG,
  QUDA_SPECTRUM_LM_EIG,
  QUDA_SPECTRUM_SI_EIG,
  QUDA_SPECTRUM_LI_EIG
} QudaEigSpectrumType;

typedef enum { QUDA_NULL_VECTOR_SETUP = 1 } QudaSetupType;
typedef enum { QUDA_COMPUTE_NULL_VECTOR_YES = 1 } QudaComputeNullVector;
typedef enum { QUDA_MG_CYCLE_RECURSIVE = 1 } QudaMultigridCycleType;

/* ---- Parameters. Start from the function `new...`. ---- */

typedef struct QudaGaugeParam {
  /* Meaning */
  int X[4];                 /* this rank's extents in x, y, z and t */
  QudaTboundary t_boundary; /* antiperiodic: U_t is negated on the last slice */
  QudaLinkType type;
  QudaGaugeFieldOrder gauge_order;
  QudaPrecision cpu_prec;
  QudaFieldLocation location;
  double anisotropy;
  int use_resident_gauge, make_resident_gauge, use_resident_mom, make_resident_mom;
  int overwrite_mom, return_result_mom;

  /* Without effect */
  QudaGaugeFixed gauge_fix;
  int ga_pad;
  QudaPrecision cuda_prec, cuda_prec_sloppy, cuda_prec_refinement_sloppy, cuda_prec_precondition, cuda_prec_eigensolver;
  QudaReconstructType reconstruct, reconstruct_sloppy, reconstruct_refinement_sloppy, reconstruct_precondition,
      reconstruct_eigensolver;
} QudaGaugeParam;

typedef struct QudaInvertParam {
  /* Meaning: the operator. Trefoil's has mu = -mu, csw = clover_coeff / kappa and rho = -2 kappa tm_rho. */
  QudaDslashType dslash_type;
  QudaTwistFlavorType twist_flavor;
  double kappa, mu, epsilon, clover_coeff, tm_rho, clover_rho;
  double evmax; /* divides the force of a doublet */
  QudaMassNormalization mass_normalization;
  QudaSolutionType solution_type;
  QudaMatPCType matpc_type; /* for a solution on one parity */
  QudaDagType dagger;
  int return_clover, return_clover_inverse;

  /* Meaning: the arrays */
  QudaGammaBasis gamma_basis;
  QudaDiracFieldOrder dirac_order;
  QudaPrecision cpu_prec;

  /* Meaning: the solve */
  QudaInverterType inv_type, inv_type_precondition;
  void* preconditioner; /* from newMultigridQuda */
  QudaResidualType residual_type;
  double tol; /* not squared */
  int maxiter;
  int num_offset;
  double offset[QUDA_MAX_MULTI_SHIFT], tol_offset[QUDA_MAX_MULTI_SHIFT];
  QudaVerbosity verbosity;

  /* Results */
  int iter;
  double true_res; /* |b - A x| / |b|; the largest of all shifts */
  double secs;
  double gflops; /* 0, since Trefoil counts no operations */

  /* Tuning */
  QudaSolveType solve_type;
  QudaPrecision cuda_prec_sloppy;
  double reliable_delta;
  int gcrNkrylov;

  /* Without effect */
  int Ls;
  QudaFieldLocation input_location, output_location, clover_location;
  QudaPreserveSource preserve_source;
  QudaSolverNormalization solver_normalization;
  QudaPrecision cuda_prec, cuda_prec_refinement_sloppy, cuda_prec_precondition, cuda_prec_eigensolver, chrono_precision;
  QudaPrecision clover_cpu_prec, clover_cuda_prec, clover_cuda_prec_sloppy, clover_cuda_prec_refinement_sloppy,
      clover_cuda_prec_precondition, clover_cuda_prec_eigensolver;
  QudaCloverFieldOrder clover_order;
  double clover_csw;
  int compute_clover, compute_clover_inverse;
  double tol_hq, reliable_delta_refinement;
  int pipeline, max_res_increase, max_res_increase_total, use_alternative_reliable, use_sloppy_partial_accumulator;
  QudaSchwarzType schwarz_type;
  double tol_precondition, omega;
  int maxiter_precondition, precondition_cycle;
  QudaVerbosity verbosity_precondition;
} QudaInvertParam;

typedef struct QudaEigParam {
  /* Meaning */
  QudaInvertParam* invert_param;
  QudaBoolean use_pc, use_norm_op, use_dagger, compute_svd, compute_gamma5;
  QudaEigSpectrumType spectrum;
  int n_conv;
  double tol;
  char vec_infile[256], vec_outfile[256];

  /* Tuning */
  int n_kr, block_size, max_restarts;
  QudaBoolean use_poly_acc;
  int poly_deg;

  /* Without effect */
  QudaEigType eig_type;
  int n_ev, n_ev_deflate, check_interval;
  double a_min, a_max, qr_tol;
  QudaBoolean require_convergence, use_eigen_qr;
  QudaPrecision cuda_prec_ritz;
  char QUDA_logfile[512];
} QudaEigParam;

/* Arrays have an entry for each lattice, from the finest. */
typedef struct QudaMultigridParam {
  /* Meaning */
  QudaInvertParam* invert_param;                /* the operator of the setup */
  int setup_maxiter_refresh[QUDA_MAX_MG_LEVEL]; /* above 0, an update refreshes the vectors */
  QudaBoolean run_verify;
  char vec_infile[QUDA_MAX_MG_LEVEL][256], vec_outfile[QUDA_MAX_MG_LEVEL][256];

  /* Tuning */
  int n_level;
  int geo_block_size[QUDA_MAX_MG_LEVEL][QUDA_MAX_DIM];
  int n_vec[QUDA_MAX_MG_LEVEL];
  double mu_factor[QUDA_MAX_MG_LEVEL];
  QudaInverterType setup_inv_type[QUDA_MAX_MG_LEVEL], smoother[QUDA_MAX_MG_LEVEL], coarse_solver[QUDA_MAX_MG_LEVEL];
  double setup_tol[QUDA_MAX_MG_LEVEL], smoother_tol[QUDA_MAX_MG_LEVEL], coarse_solver_tol[QUDA_MAX_MG_LEVEL];
  int setup_maxiter[QUDA_MAX_MG_LEVEL], coarse_solver_maxiter[QUDA_MAX_MG_LEVEL];
  int nu_pre[QUDA_MAX_MG_LEVEL], nu_post[QUDA_MAX_MG_LEVEL];
  double omega[QUDA_MAX_MG_LEVEL];
  QudaBoolean use_eig_solver[QUDA_MAX_MG_LEVEL];
  QudaEigParam* eig_param[QUDA_MAX_MG_LEVEL];

  /* Without effect */
  QudaSetupType setup_type;
  QudaComputeNullVector compute_null_vector;
  QudaBoolean generate_all_levels, coarse_guess, preserve_deflation, run_low_mode_check, run_oblique_proj_check;
  int spin_block_size[QUDA_MAX_MG_LEVEL], num_setup_iter[QUDA_MAX_MG_LEVEL], n_vec_batch[QUDA_MAX_MG_LEVEL];
  QudaFieldLocation location[QUDA_MAX_MG_LEVEL], setup_location[QUDA_MAX_MG_LEVEL];
  QudaPrecision precision_null[QUDA_MAX_MG_LEVEL], smoother_halo_precision[QUDA_MAX_MG_LEVEL];
  QudaMultigridCycleType cycle_type[QUDA_MAX_MG_LEVEL];
  QudaSolutionType coarse_grid_solution_type[QUDA_MAX_MG_LEVEL];
  QudaSolveType smoother_solve_type[QUDA_MAX_MG_LEVEL];
  QudaSchwarzType smoother_schwarz_type[QUDA_MAX_MG_LEVEL];
  int smoother_schwarz_cycle[QUDA_MAX_MG_LEVEL];
  QudaBoolean global_reduction[QUDA_MAX_MG_LEVEL];
  QudaCABasis setup_ca_basis[QUDA_MAX_MG_LEVEL], coarse_solver_ca_basis[QUDA_MAX_MG_LEVEL],
      smoother_solver_ca_basis[QUDA_MAX_MG_LEVEL];
  int setup_ca_basis_size[QUDA_MAX_MG_LEVEL], coarse_solver_ca_basis_size[QUDA_MAX_MG_LEVEL];
  double setup_ca_lambda_min[QUDA_MAX_MG_LEVEL], setup_ca_lambda_max[QUDA_MAX_MG_LEVEL];
  double coarse_solver_ca_lambda_min[QUDA_MAX_MG_LEVEL], coarse_solver_ca_lambda_max[QUDA_MAX_MG_LEVEL];
  double smoother_solver_ca_lambda_min[QUDA_MAX_MG_LEVEL], smoother_solver_ca_lambda_max[QUDA_MAX_MG_LEVEL];
  QudaVerbosity verbosity[QUDA_MAX_MG_LEVEL];
} QudaMultigridParam;

typedef struct QudaGaugeSmearParam {
  QudaGaugeSmearType smear_type;
  int n_steps, meas_interval;
  double epsilon;
} QudaGaugeSmearParam;

typedef struct QudaGaugeObservableParam {
  /* Meaning */
  QudaBoolean compute_plaquette, compute_qcharge; /* the energy comes with the charge */

  /* Results. The three entries are the total, the spatial part and the temporal part. */
  double plaquette[3], energy[3];
  double qcharge; /* minus the charge of the task `flow` */

  /* Without effect: the flow stays in SU(3). */
  QudaBoolean su_project;
} QudaGaugeObservableParam;

QudaGaugeParam newQudaGaugeParam(void);
QudaInvertParam newQudaInvertParam(void);
QudaEigParam newQudaEigParam(void);
QudaMultigridParam newQudaMultigridParam(void);
QudaGaugeSmearParam newQudaGaugeSmearParam(void);
QudaGaugeObservableParam newQudaGaugeObservableParam(void);

/* They print what Trefoil makes of the parameters. One rank may call them alone. */
void printQudaInvertParam(QudaInvertParam* param);
void printQudaMultigridParam(QudaMultigridParam* param);

/* ---- Start and end ---- */

/* The log goes to `file`, and each line starts with `prefix`. */
void setVerbosityQuda(QudaVerbosity verbosity, const char* prefix, FILE* file);

/* Gives the rank in MPI_COMM_WORLD of the process at x, y, z and t. */
typedef int (*QudaCommsMap)(const int* coords, void* data);

/* Without a `map`, ranks count fastest in t. Without this call, the process works alone. */
void initCommsGridQuda(int dimensions, const int* grid, QudaCommsMap map, void* data);

/* `device` is -1 or 0. The n-th rank on a machine takes its n-th visible device. */
void initQuda(int device);

/* Prints the time that was spent in the library, and frees all that it holds. */
void endQuda(void);

/* ---- Links. Each one along d may carry the same phase, which is then the quarks' boundary condition. ---- */

void loadGaugeQuda(void* links, QudaGaugeParam* param);

/* The loaded links, or with the type QUDA_SMEARED_LINKS those at the end of the last flow. Both carry the phases. */
void saveGaugeQuda(void* links, QudaGaugeParam* param);

/* Multigrid vectors stay. */
void freeGaugeQuda(void);

/* Both arrays are NULL: the clover term follows the links, and the parameters of each call. */
void loadCloverQuda(void* clover, void* inverse, QudaInvertParam* param);
void freeCloverQuda(void);

/* Flows a copy of the loaded links. observables[i] is measured after i meas_interval steps. */
void performWFlowQuda(QudaGaugeSmearParam* param, QudaGaugeObservableParam* observables);

/* ---- Operators and solvers ----
 *
 * By solution_type, the operator is M, its Schur complement A, or A^dagger A. `dagger` exchanges M with M^dagger, and A
 * with A^dagger. An output may be the input itself, and is no guess.
 */

void MatQuda(void* out, void* in, QudaInvertParam* param);
void invertQuda(void* x, void* b, QudaInvertParam* param);

/* (A^dagger A + offset[i]) x[i] = b */
void invertMultiShiftQuda(void** x, void* b, QudaInvertParam* param);

/* The n_conv eigenvalues of A^dagger A or M^dagger M at one end of the spectrum, from that end. `vectors` is NULL. */
void eigensolveQuda(void** vectors, double _Complex* values, QudaEigParam* param);

/* Runs a setup, and returns the `preconditioner` for GCR. */
void* newMultigridQuda(QudaMultigridParam* param);

/* Keeps the vectors, or refreshes them. The coarse operators follow the links and the operator of each solve. */
void updateMultigridQuda(void* multigrid, QudaMultigridParam* param);
void destroyMultigridQuda(void* multigrid);

/* ---- Forces ----
 *
 * They overwrite the momenta with the matrices F = i lambda_a dS/dw_a, for U -> exp(i w_a lambda_a) U. Each is 10
 * reals: F01, F02 and F12 as complex numbers, the imaginary parts of the diagonal, and a pad.
 */

/* The traceless anti-Hermitian part of -dt U sum_i coefficients[i] path_i. paths[d][i] starts at x + d; the step e < 4
 * goes forward along e, and 7 - e backward. The paths are the 6 staples, and may include the 18 of the rectangles, in
 * any order. It returns 0. */
int computeGaugeForceQuda(void* momenta, void* links, int*** paths, int* lengths, double* coefficients, int count,
                          int longest, double dt, QudaGaugeParam* param);

/* On the loaded links, for solutions x[i] on the odd sites, with Q = gamma_5 A and the weights coefficients[i] / (4
 * kappa^2). If `detratio` is 0, it is the force of phi^dagger (Q Q^dagger + shift_i)^-1 phi and of the even sites'
 * determinant, and x0 is not read. Otherwise that determinant is left out, and for one flavour it is the force of
 * Hasenbusch's ratio, whose pseudofermions are x0[i]. */
void computeTMCloverForceQuda(void* momenta, void** x, void** x0, double* coefficients, int count,
                              QudaGaugeParam* gauge_param, QudaInvertParam* param, int detratio);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-enum-initial-value) */
#endif
