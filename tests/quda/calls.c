/* Each rank computes what it expects on the whole lattice, with the reference plugin and Trefoil's plain arrays. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "tests.h"
#include "trefoil.h"

static const double rounding = 1e-13, solved = 1e-10;
static const double twisted_boundary[4] = {0.3, -0.5, 0, 1}, no_phases[4] = {0};

static const Quark light = {.kappa = 0.13, .mu = 0.1, .csw = 1.2};
static const Quark shifted = {.kappa = 0.13, .mu = 0.1, .csw = 1.2, .rho = 0.04};
static const Quark doublet = {.kappa = 0.13, .mu = 0.15, .csw = 1.2, .epsbar = 0.09};

static const char reference_job[] =
    "{'version': 1, 'host': {'backend': 'reference', 'boundary': 'spread'}, 'nodes': {"
    " 'U': {'type': 'gauge_start', 'lattice': [4, 2, 6, 8], 'start': 'hot', 'seed': 7},"
    " 'V': {'type': 'flowed', 'gauge': 'U', 'until': 0.004, 'step': 0.001},"
    " 'M': {'type': 'twisted_clover', 'gauge': 'U', 'kappa': 0.1},"
    " 'A': {'type': 'schur', 'operator': 'M'}, 'N': {'type': 'normal', 'operator': 'A'},"
    " 'lanczos': {'type': 'lanczos', 'count': 1, 'tolerance': 1e-6}}}";

static trefoil_context* reference;
static char boundary[80];
static FILE* log_file;

/* ---- The reference ---- */

static void ok(trefoil_status status) {
  if (status == TREFOIL_OK) return;
  printf("the reference failed: %s\n", trefoil_last_error());
  exit(1);
}

/* JSON from text with single quotes. It lasts until the next call. */
static const char* json(const char* text) {
  static char copy[1000];
  snprintf(copy, sizeof copy, "%s", text);
  for (char* quote = strchr(copy, '\''); quote != NULL; quote = strchr(quote, '\'')) *quote = '"';
  return copy;
}

static void define(const char* pointer, const char* text) { ok(trefoil_set(reference, pointer, json(text))); }

static void choose(Quark quark) {
  char masses[100], node[300];
  if (flavours_of(quark) == 2) {
    snprintf(masses, sizeof masses, "'twisted_clover_doublet', 'mubar': %g, 'epsbar': %g", quark.mu, quark.epsbar);
  } else {
    snprintf(masses, sizeof masses, "'twisted_clover', 'mu': %g", quark.mu);
  }
  snprintf(node, sizeof node, "{'type': %s, 'gauge': 'U', 'kappa': %g, 'csw': %g, 'boundary': %s}", masses, quark.kappa,
           quark.csw, boundary);
  ok(trefoil_set_number(reference, "/nodes/A/rho", 0));
  define("/nodes/M", node);
  ok(trefoil_set_number(reference, "/nodes/A/rho", quark.rho));
}

static Spinor applied(const char* op, int flags, Spinor field) {
  ok(trefoil_apply(reference, op, flags, 1, (double*)field.at, (double*)field.at));
  return field;
}

static Links reference_links(const char* gauge) {
  Links links;
  ok(trefoil_get_links(reference, gauge, (double*)links.at));
  return links;
}

static double list_entry(const char* results, const char* key, int n) {
  char* at = strchr(strstr(results, json(key)), '[');
  double value = 0;
  for (int i = 0; i <= n; ++i) value = strtod(at + 1, &at);
  return value;
}

/* ---- Comparisons ---- */

static void expect_close(const void* got, const void* wanted, size_t bytes, double bound, const char* property) {
  const double *a = got, *b = wanted;
  double error = 0, norm = 0;
  for (size_t i = 0; i < bytes / sizeof(double); ++i) {
    error += (a[i] - b[i]) * (a[i] - b[i]);
    norm += b[i] * b[i];
  }
  const int close = sqrt(error / norm) <= bound;
  if (!close) printf("the deviation is %.2e\n", sqrt(error / norm));
  expect(close, property);
}

#define EXPECT_CLOSE(got, wanted, bound, property) expect_close(&(got), &(wanted), sizeof(wanted), bound, property)

/* Only the first rank writes the log, so the others count 0. */
static void expect_in_log(const char* phrase, int times) {
  char line[2000];
  int found = 0;
  rewind(log_file);
  while (fgets(line, sizeof line, log_file) != NULL) found += strncmp(line, "# ", 2) == 0 && strstr(line, json(phrase));
  expect(sum_over_ranks(found) == times, phrase);
}

/* |b - (A + shift) x|, and over |b| if `relative`. */
static double residual(QudaInvertParam* param, double shift, Spinor* x, const Spinor* b, int relative) {
  Spinor image = {{0}};
  MatQuda(image.at, x->at, param);
  double error = 0, norm = 0;
  for (int i = 0; i < SITES * 24; ++i) {
    error += pow(cabs(b->at[i] - image.at[i] - shift * x->at[i]), 2);
    norm += pow(cabs(b->at[i]), 2);
  }
  return sqrt(sum_over_ranks(error) / (relative ? sum_over_ranks(norm) : 1));
}

/* ---- The calls ---- */

static void load(const char* gauge, const double theta[4], double last_sign) {
  const Links plain = reference_links(gauge);
  Links links = links_for_quda(&plain, theta, last_sign);
  void* directions[4];
  point_to_links(&links, directions);
  QudaGaugeParam param = gauge_param();
  if (last_sign < 0) param.t_boundary = QUDA_ANTI_PERIODIC_T;
  freeGaugeQuda();
  loadGaugeQuda(directions, &param);
  snprintf(boundary, sizeof boundary, "[%g, %g, %g, %g]", theta[0], theta[1], theta[2], last_sign < 0 ? 1 : theta[3]);
}

static void start(void) {
  log_file = tmpfile();
  setVerbosityQuda(QUDA_SUMMARIZE, "# ", log_file);
  start_library();
  load("U", twisted_boundary, 1);
  expect_in_log("This is Trefoil", 1);
}

static void end(void) {
  freeGaugeQuda();
  freeCloverQuda();
  endQuda();
  expect_in_log("s since initQuda", 1);
  expect_in_log("  invertQuda ", 1);
  fclose(log_file);
}

/* The source is made from a known solution, and is solved in place. It returns the iterations. */
static int check_solve(Quark quark, QudaInvertParam param) {
  choose(quark);
  const int flags = param.dagger == QUDA_DAG_YES ? TREFOIL_ADJOINT : 0;
  const int whole = param.solution_type == QUDA_MAT_SOLUTION;
  const Spinor x = noise(1);
  const Spinor half_way = param.solution_type == QUDA_MATPCDAG_MATPC_SOLUTION ? applied("A", flags, x) : x;
  const int last_flags = param.solution_type == QUDA_MATPCDAG_MATPC_SOLUTION ? flags ^ TREFOIL_ADJOINT : flags;
  const Spinor b = applied(whole ? "M" : "A", last_flags, half_way);

  const Sites sites = whole ? ALL_SITES : param.matpc_type == QUDA_MATPC_EVEN_EVEN ? EVEN_SITES : ODD_SITES;
  const Spinor solution = spinor_for_quda(&x, flavours_of(quark), sites);
  const Spinor source = spinor_for_quda(&b, flavours_of(quark), sites);
  Spinor field = solution;
  freeCloverQuda();
  loadCloverQuda(NULL, NULL, &param);
  MatQuda(field.at, field.at, &param);
  EXPECT_CLOSE(field, source, rounding, "MatQuda applies the reference's operator");
  invertQuda(field.at, field.at, &param);
  EXPECT_CLOSE(field, solution, solved, "invertQuda inverts it");
  expect(param.iter > 0 && param.iter < param.maxiter && param.true_res <= param.tol && param.secs > 0,
         "a solve reports its results");
  return param.iter;
}

/* There are more of them than the library keeps. */
static void every_operator_is_solved(void) {
  const Quark quarks[] = {{.kappa = 0.12},
                          {.kappa = 0.12, .csw = 1.5},
                          {.kappa = 0.12, .mu = -0.2},
                          light,
                          {.kappa = 0.12, .mu = 0.15, .epsbar = 0.09},
                          doublet};
  for (size_t i = 0; i < sizeof quarks / sizeof *quarks; ++i) {
    check_solve(quarks[i], invert_param(quarks[i], QUDA_MAT_SOLUTION));
    check_solve(quarks[i], invert_param(quarks[i], QUDA_MATPCDAG_MATPC_SOLUTION));
  }
  expect_in_log("cg: {'type':'cg','precision':'single'}", 1);
}

static void every_system_is_solved(void) {
  for (int dagger = QUDA_DAG_NO; dagger <= QUDA_DAG_YES; ++dagger) {
    QudaInvertParam params[] = {invert_param(light, QUDA_MAT_SOLUTION), invert_param(shifted, QUDA_MATPC_SOLUTION),
                                invert_param(shifted, QUDA_MATPCDAG_MATPC_SOLUTION)};
    params[0].inv_type = dagger ? QUDA_BICGSTAB_INVERTER : QUDA_GCR_INVERTER;
    params[1].inv_type = dagger ? QUDA_CG_INVERTER : QUDA_BICGSTAB_INVERTER;
    for (int i = 0; i < 3; ++i) {
      params[i].dagger = dagger;
      check_solve(i == 0 ? light : shifted, params[i]);
    }
  }
  QudaInvertParam symmetric = invert_param(light, QUDA_MATPC_SOLUTION);
  symmetric.matpc_type = QUDA_MATPC_EVEN_EVEN;
  define("/nodes/A", "{'type': 'schur', 'operator': 'M', 'parity': 'even', 'symmetric': true}");
  check_solve(light, symmetric);
  define("/nodes/A", "{'type': 'schur', 'operator': 'M'}");
}

static void tolerances_are_met_or_the_solve_reports_maxiter(void) {
  const Spinor plain = noise(2);
  for (int solution = QUDA_MAT_SOLUTION; solution <= QUDA_MATPCDAG_MATPC_SOLUTION; ++solution) {
    Spinor b = spinor_for_quda(&plain, 1, solution == QUDA_MAT_SOLUTION ? ALL_SITES : ODD_SITES);
    Spinor x = {{0}};
    QudaInvertParam param = invert_param(light, solution);
    param.tol = 1e-4;
    for (int relative = 0; relative < 2; ++relative) {
      param.residual_type = relative ? QUDA_L2_RELATIVE_RESIDUAL : QUDA_L2_ABSOLUTE_RESIDUAL;
      invertQuda(x.at, b.at, &param);
      const double left = residual(&param, 0, &x, &b, relative);
      expect(left <= param.tol && left > param.tol / 20, "a solve ends just within its tolerance");
    }
    param.tol = 1e-20;
    invertQuda(x.at, b.at, &param);
    expect(param.iter == param.maxiter, "a solve that gives up early reports maxiter");
    param.tol = 1e-10;
    param.maxiter = 3;
    invertQuda(x.at, b.at, &param);
    expect(param.iter == param.maxiter, "a solve that runs out of iterations reports maxiter");
  }
  expect_in_log("warning: a solve has failed", 6);
}

static void shifts_are_solved(Quark quark) {
  const Spinor plain = noise(3);
  Spinor b = spinor_for_quda(&plain, flavours_of(quark), ODD_SITES);
  Spinor x[3] = {{{0}}};
  void* solutions[3] = {x[2].at, x[0].at, x[1].at};
  QudaInvertParam param = invert_param(quark, QUDA_MATPCDAG_MATPC_SOLUTION);
  param.tol = 0.1;
  param.num_offset = 3;
  for (int i = 0; i < 3; ++i) {
    param.offset[i] = pow(10, -i);
    param.tol_offset[i] = 1e-11;
  }
  invertMultiShiftQuda(solutions, b.at, &param);
  expect(param.iter > 0 && param.iter < param.maxiter, "many shifts report their iterations");
  for (int i = 0; i < 3; ++i) {
    expect(residual(&param, param.offset[i], solutions[i], &b, 1) <= 1e-11, "each shift meets its tolerance");
  }
  param.maxiter = 3;
  invertMultiShiftQuda(solutions, b.at, &param);
  expect(param.iter == param.maxiter, "many shifts that fail report maxiter");
}

/* The residual is 1e-6, and a value's error is its square over the gap. */
static void check_eigenvalue(Quark quark, QudaEigSpectrumType end_of_spectrum) {
  choose(quark);
  define("/nodes/lanczos/end", end_of_spectrum == QUDA_SPECTRUM_LR_EIG ? "highest" : "lowest");
  double complex wanted = 0, got = 0;
  int found = 0;
  ok(trefoil_eigensolve(reference, "lanczos", "N", 1, (double*)&wanted, NULL, &found));
  QudaInvertParam dirac = invert_param(quark, QUDA_MATPCDAG_MATPC_SOLUTION);
  QudaEigParam param = eig_param(&dirac, end_of_spectrum);
  eigensolveQuda(NULL, &got, &param);
  EXPECT_CLOSE(got, wanted, 1e-7, "eigensolveQuda finds the reference's eigenvalue");
}

/* Full of numbers that a force has to overwrite, on this rank's sites. */
static Momenta used_momenta(void) {
  Momenta plain;
  for (size_t i = 0; i < sizeof plain.at / sizeof *plain.at; ++i) plain.at[i] = 1;
  return momenta_for_quda(&plain);
}

static void expect_force(const Momenta* got, const Momenta* plain, double bound, const char* property) {
  const Momenta wanted = momenta_for_quda(plain);
  EXPECT_CLOSE(*got, wanted, bound, property);
}

static void check_gauge_force(double c1, const double theta[4], double last_sign) {
  const double beta = 1.9, dt = 0.5;
  Momenta wanted = {{0}}, got = used_momenta();
  define("/nodes/glue", "{'type': 'gauge_action', 'beta': 1.9}");
  ok(trefoil_set_number(reference, "/nodes/glue/c1", c1));
  ok(trefoil_add_force(reference, "glue", "V", dt, wanted.at));

  const Links plain = reference_links("V");
  Links links = links_for_quda(&plain, theta, last_sign);
  void *directions[4], *momenta[4];
  point_to_links(&links, directions);
  point_to_momenta(&got, momenta);
  Paths paths;
  make_paths(&paths, beta, c1);
  QudaGaugeParam param = force_param();
  const int status = computeGaugeForceQuda(momenta, directions, paths.all, paths.lengths, paths.coefficients,
                                           c1 == 0 ? 6 : 24, c1 == 0 ? 3 : 5, dt, &param);
  expect(status == 0, "the gauge force returns 0");
  expect_force(&got, &wanted, rounding, "the gauge force is the reference's");
}

static Momenta fermion_force(QudaInvertParam* param, void** x, void** phi, double* coefficients, int count,
                             int detratio) {
  Momenta force = used_momenta();
  void* momenta[4];
  point_to_momenta(&force, momenta);
  QudaGaugeParam gauge = force_param();
  computeTMCloverForceQuda(momenta, x, phi, coefficients, count, &gauge, param, detratio);
  return force;
}

/* X = (Q+ Q-)^-1 eta = gamma_5 (A A^dagger)^-1 gamma_5 eta, where eta is phi, or Q+(rho_denominator) phi for a ratio.
 */
static void check_determinant_force(int ratio) {
  const Spinor phi = noise(4);
  Quark denominator = shifted;
  denominator.rho = 0.2;
  choose(denominator);
  const Spinor source = ratio ? applied("A", 0, phi) : gamma5_plain(phi);
  define("/nodes/term", ratio ? "{'type': 'determinant_ratio', 'operator': 'M', 'rho': 0.04, 'rho_denominator': 0.2,"
                                " 'solver': {'type': 'cg'}, 'force_tolerance': 1e-12}"
                              : "{'type': 'determinant', 'operator': 'M', 'rho': 0.04,"
                                " 'solver': {'type': 'cg'}, 'force_tolerance': 1e-12}");
  Momenta wanted = {{0}};
  ok(trefoil_set_pseudofermion(reference, "term", (const double*)phi.at));
  ok(trefoil_add_force(reference, "term", "U", 1, wanted.at));
  ok(trefoil_remove(reference, "/nodes/term"));

  QudaInvertParam param = invert_param(shifted, QUDA_MATPCDAG_MATPC_SOLUTION);
  Spinor x = spinor_for_quda(&source, 1, ODD_SITES);
  Spinor x0 = spinor_for_quda(&phi, 1, ODD_SITES);
  invertQuda(x.at, x.at, &param);
  x = gamma5_degrand_rossi(x);
  void *solutions[1] = {x.at}, *phis[1] = {ratio ? x0.at : NULL};
  double coefficient = 4 * shifted.kappa * shifted.kappa;
  const Momenta got = fermion_force(&param, solutions, phis, &coefficient, 1, ratio);
  expect_force(&got, &wanted, solved, ratio ? "a ratio has the reference's force" : "a determinant has its force");
}

static void check_rational_force(int with_trace_log) {
  choose(doublet);
  const double weights[2] = {0.3, 1.7};
  QudaInvertParam param = invert_param(doublet, QUDA_MATPCDAG_MATPC_SOLUTION);
  param.evmax = 2.5;
  Momenta wanted = {{0}};
  Spinor x[2];
  double coefficients[2];
  for (int i = 0; i < 2; ++i) {
    const Spinor plain = noise(5 + i);
    const Spinor y = gamma5_plain(plain);
    ok(trefoil_add_solution_force(reference, "A", TREFOIL_ADJOINT, 1, &weights[i], (const double*)y.at, wanted.at));
    x[i] = spinor_for_quda(&plain, 2, ODD_SITES);
    coefficients[i] = 4 * doublet.kappa * doublet.kappa * param.evmax * weights[i];
    param.offset[i] = 0.7;
  }
  if (with_trace_log) ok(trefoil_add_trace_log_force(reference, "M", TREFOIL_EVEN, -1, wanted.at));
  void *solutions[2] = {x[0].at, x[1].at}, *garbage[1] = {NULL};
  const Momenta got = fermion_force(&param, solutions, garbage, coefficients, 2, !with_trace_log);
  expect_force(&got, &wanted, rounding, "a rational has the reference's force");
}

static void check_saved_links(QudaLinkType type, const char* gauge, const double theta[4], double last_sign) {
  const Links plain = reference_links(gauge);
  const Links wanted = links_for_quda(&plain, theta, last_sign);
  Links got = {{0}};
  void* directions[4];
  point_to_links(&got, directions);
  QudaGaugeParam param = gauge_param();
  param.type = type;
  saveGaugeQuda(directions, &param);
  EXPECT_CLOSE(got, wanted, rounding, "saved links are the reference's, with the host's phases");
}

static void the_flow_measures_and_keeps_the_loaded_links(void) {
  QudaGaugeSmearParam param = newQudaGaugeSmearParam();
  param.smear_type = QUDA_GAUGE_SMEAR_WILSON_FLOW;
  param.n_steps = 4;
  param.epsilon = 0.001;
  param.meas_interval = 2;
  QudaGaugeObservableParam measured[3];
  for (int i = 0; i < 3; ++i) {
    measured[i] = newQudaGaugeObservableParam();
    measured[i].compute_plaquette = measured[i].compute_qcharge = measured[i].su_project = QUDA_BOOLEAN_TRUE;
  }
  performWFlowQuda(&param, measured);

  const char* flow = NULL;
  ok(trefoil_run_task(reference, json("{'type': 'flow', 'gauge': 'U', 'until': 0.004, 'step': 0.001, 'spatial': true}"),
                      &flow));
  const char* keys[] = {"'plaquette'",      "'plaquette'", "'spatial_plaquette'", "'energy'", "'energy'",
                        "'spatial_energy'", "'charge'"};
  for (int i = 0; i < 3; ++i) {
    const double *p = measured[i].plaquette, *e = measured[i].energy;
    const double got[] = {p[0], (p[1] + p[2]) / 2, p[1], e[0], e[1] + e[2], e[1], -measured[i].qcharge};
    for (int k = 0; k < 7; ++k) expect(fabs(got[k] - list_entry(flow, keys[k], 2 * i)) < 1e-12, keys[k]);
  }
  check_saved_links(QUDA_SMEARED_LINKS, "V", twisted_boundary, 1);
  check_saved_links(QUDA_WILSON_LINKS, "U", twisted_boundary, 1);
}

static void the_boundary_follows_the_links(void) {
  const double beyond_the_first_root[4] = {0, 1, 2.5, -1};
  load("U", beyond_the_first_root, 1);
  check_solve(light, invert_param(light, QUDA_MAT_SOLUTION));
  load("U", no_phases, 1);
  check_solve(light, invert_param(light, QUDA_MAT_SOLUTION));

  load("U", no_phases, -1);
  define("/host/boundary", "last_slice");
  check_solve(light, invert_param(light, QUDA_MAT_SOLUTION));
  expect_in_log("its HMC is wrong", 0);
  check_solve(light, invert_param(light, QUDA_MATPC_SOLUTION));
  expect_in_log("its HMC is wrong", 1);
  check_saved_links(QUDA_WILSON_LINKS, "U", no_phases, -1);
  define("/host/boundary", "spread");
  load("U", twisted_boundary, 1);
}

static void check_multigrid_solve(Quark quark, QudaSolutionType solution, void* multigrid) {
  QudaInvertParam param = invert_param(quark, solution);
  param.inv_type = QUDA_GCR_INVERTER;
  const int alone = check_solve(quark, param);
  use_multigrid(&param, multigrid);
  expect(check_solve(quark, param) < 0.6 * alone, "multigrid saves iterations");
}

static void a_multigrid_lives_as_in_an_hmc(void) {
  QudaInvertParam dirac = invert_param(light, QUDA_MAT_SOLUTION);
  QudaMultigridParam param = multigrid_param(&dirac);
  dirac.mu /= 2;
  void* multigrid = newMultigridQuda(&param);
  dirac.mu *= 2;
  updateMultigridQuda(multigrid, &param);
  check_multigrid_solve(light, QUDA_MAT_SOLUTION, multigrid);

  load("V", twisted_boundary, 1);
  load("U", twisted_boundary, 1);
  updateMultigridQuda(multigrid, &param);
  check_multigrid_solve(shifted, QUDA_MATPC_SOLUTION, multigrid);

  /* Other operators come between, and must not displace that of the setup. */
  for (int i = 1; i <= 4; ++i) {
    Spinor field = noise(1);
    QudaInvertParam other = invert_param((Quark){.kappa = 0.01 * i}, QUDA_MAT_SOLUTION);
    MatQuda(field.at, field.at, &other);
  }

  param.setup_maxiter_refresh[0] = 10;
  updateMultigridQuda(multigrid, &param);
  param.setup_maxiter_refresh[0] = 0;
  param.nu_post[0] = 5;
  dirac.mu = -dirac.mu;
  updateMultigridQuda(multigrid, &param);
  const Quark opposite = {shifted.kappa, -shifted.mu, shifted.csw, -shifted.rho, 0};
  check_multigrid_solve(opposite, QUDA_MATPC_SOLUTION, multigrid);
  destroyMultigridQuda(multigrid);
  expect_in_log("Setups: 1, refreshes: 1,", 1);

  destroyMultigridQuda(newMultigridQuda(&param));
  expect_in_log("Setups: 1, refreshes: 0, cycles: 0.", 1);
}

static void with_trefoils_tuning(void) {
  start();
  every_operator_is_solved();
  every_system_is_solved();
  tolerances_are_met_or_the_solve_reports_maxiter();
  shifts_are_solved(shifted);
  shifts_are_solved(doublet);
  check_eigenvalue(doublet, QUDA_SPECTRUM_SR_EIG);
  check_eigenvalue(doublet, QUDA_SPECTRUM_LR_EIG);

  /* The gauge force gets other links and phases, and the forces after it still see the loaded ones. */
  check_gauge_force(0, twisted_boundary, 1);
  check_gauge_force(-0.331, no_phases, -1);
  check_determinant_force(0);
  check_determinant_force(1);
  check_rational_force(0);
  check_rational_force(1);

  the_flow_measures_and_keeps_the_loaded_links();
  the_boundary_follows_the_links();
  a_multigrid_lives_as_in_an_hmc();
  expect_in_log("'vectors':6", 0);
  end();
}

static void with_the_hosts_tuning(void) {
  setenv("TREFOIL_QUDA_TUNING", "host", 1);
  start();
  QudaInvertParam param = invert_param(light, QUDA_MAT_SOLUTION);
  param.solve_type = QUDA_NORMOP_SOLVE;
  check_solve(light, param);
  expect_in_log("cg: {'type':'cg','precision':'double','reliable_delta':0.0001}", 1);
  check_eigenvalue(light, QUDA_SPECTRUM_LR_EIG);
  expect_in_log("'basis':48", 1);

  a_multigrid_lives_as_in_an_hmc();
  expect_in_log("outer: {'type':'gcr','precision':'double','restart':10,'preconditioner':'multigrid'}", 1);
  QudaMultigridParam multigrid = multigrid_param(&param);
  printQudaMultigridParam(&multigrid);
  printQudaInvertParam(&param);
  const int ranks = LT / local_t;
  expect_in_log("multigrid {'type':'multigrid','levels':[{'block':[2,2,2,2],'vectors':6,'mu_factor':3.0,", ranks);
  expect_in_log("operator {'type':'twisted_clover','kappa':0.13,'mu':0.1,", ranks);
  end();
  unsetenv("TREFOIL_QUDA_TUNING");
}

static void with_a_file_of_solvers(void) {
  offer_solvers(
      json("\xef\xbb\xbf{\r\n // As an editor may save it.\r\n 'even_odd': {'symmetric': true},\r\n"
           " 'bicgstab': {'precision': 'double'},\r\n 'cg': {'type': 'chronological', 'solver': {'type': 'cg'}}}\r\n"));
  start();
  forget_solvers();
  QudaInvertParam param = invert_param(light, QUDA_MAT_SOLUTION);
  param.inv_type = QUDA_BICGSTAB_INVERTER;
  check_solve(light, param);
  expect_in_log("{'type':'even_odd','symmetric':true,'solver':{'type':'bicgstab','precision':'double'}}", 1);

  const Spinor plain = noise(2);
  Spinor b = spinor_for_quda(&plain, 1, ODD_SITES), x = {{0}};
  param = invert_param(light, QUDA_MATPCDAG_MATPC_SOLUTION);
  invertQuda(x.at, b.at, &param);
  const int first = param.iter;
  invertQuda(x.at, b.at, &param);
  expect(param.iter < first / 2 && residual(&param, 0, &x, &b, 1) <= param.tol,
         "the file's solver is the one that runs");
  end();
}

void test_calls(void) {
  ok(trefoil_create(json(reference_job), NULL, &reference));
  with_trefoils_tuning();
  with_the_hosts_tuning();
  with_a_file_of_solvers();
  trefoil_destroy(reference);
}
