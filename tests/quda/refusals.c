#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"
#include "tests.h"

/* Good arguments, which each case spoils in a process of its own. */
static const Quark quark = {.kappa = 0.1, .mu = 0.1, .csw = 1};
static QudaGaugeParam gauge;
static QudaInvertParam dirac;
static QudaEigParam eig;
static QudaMultigridParam multigrid;
static Paths paths;
static Links links;
static Momenta momenta;
static Spinor field;
static void *directions[4], *forces[4], *fields[1];

static void prepare(void) {
  gauge = force_param();
  dirac = invert_param(quark, QUDA_MATPCDAG_MATPC_SOLUTION);
  eig = eig_param(&dirac, QUDA_SPECTRUM_LR_EIG);
  multigrid = multigrid_param(&dirac);
  make_paths(&paths, 1.9, -0.331);
  for (int i = 0; i < 4 * SITES * 9; ++i) links.at[i] = i % 9 % 4 == 0;
  point_to_links(&links, directions);
  point_to_momenta(&momenta, forces);
  fields[0] = field.at;
}

static void load(void) {
  start_library();
  loadGaugeQuda(directions, &gauge);
}

static void solve(void) {
  load();
  invertQuda(field.at, field.at, &dirac);
}

static void eigensolve(void) {
  double complex value = 0;
  load();
  eigensolveQuda(NULL, &value, &eig);
}

static void gauge_force(void) {
  start_library();
  computeGaugeForceQuda(forces, directions, paths.all, paths.lengths, paths.coefficients, 24, 5, 1, &gauge);
}

static void fermion_force(void) {
  load();
  computeTMCloverForceQuda(forces, fields, fields, paths.coefficients, 1, &gauge, &dirac, 0);
}

static FILE* messages;

static int in_child(void) {
  fflush(NULL);
  messages = tmpfile();
  if (fork() != 0) return 0;
  dup2(fileno(messages), STDERR_FILENO);
  setVerbosityQuda(QUDA_SILENT, "", tmpfile());
  return 1;
}

static void expect_refusal(const char* phrase) {
  int status = 0;
  char text[2000] = {0};
  wait(&status);
  rewind(messages);
  const int named = fread(text, 1, sizeof text - 1, messages) > 0 && strstr(text, phrase) != NULL;
  fclose(messages);
  const int refused = WIFEXITED(status) && WEXITSTATUS(status) == 2 && named;
  if (!refused) printf("status %d: %s\n", status, text);
  expect(refused, phrase);
}

#define REFUSED(phrase, ...) \
  do {                       \
    if (in_child()) {        \
      __VA_ARGS__;           \
      _exit(0);              \
    }                        \
    expect_refusal(phrase);  \
  } while (0)

static void file_is_refused(const char* phrase, const char* text) {
  offer_solvers(text);
  REFUSED(phrase, solve());
  forget_solvers();
}

void test_refusals(void) {
  prepare();
  REFUSED("of device is", initQuda(1));
  REFUSED("the grid has", initCommsGridQuda(4, (int[]){1, 1, 1, 2}, NULL, NULL));
  REFUSED("initQuda has not been called", loadGaugeQuda(directions, &gauge));
  REFUSED("no links are loaded", load(), freeGaugeQuda(), MatQuda(field.at, field.at, &dirac));

  REFUSED("of anisotropy is", gauge.anisotropy = 2, load());
  REFUSED("of cpu_prec is", gauge.cpu_prec = QUDA_SINGLE_PRECISION, load());
  REFUSED("of t_boundary is", gauge.t_boundary = QUDA_ANTI_PERIODIC_T, load());
  REFUSED("of X is", load(), gauge.X[0] = 2, loadGaugeQuda(directions, &gauge));
  REFUSED("SU(3)", links.at[90] = 2, load());
  REFUSED("of type is", load(), gauge.type = QUDA_SMEARED_LINKS, saveGaugeQuda(directions, &gauge));
  REFUSED("of clover or inverse is", loadCloverQuda(field.at, NULL, &dirac));

  REFUSED("put a one-flavour operator", dirac.kappa = newQudaInvertParam().kappa, solve());
  REFUSED("of clover_rho is", dirac.clover_rho = 0.1, solve());
  REFUSED("of clover_coeff is", dirac.clover_coeff = 0, solve());
  REFUSED("of tm_rho is", dirac.tm_rho = 0.1, dirac.solution_type = QUDA_MAT_SOLUTION, solve());
  REFUSED("of mass_normalization is", dirac.mass_normalization = 0, solve());
  REFUSED("of gamma_basis is", dirac.gamma_basis = 0, solve());
  REFUSED("of inv_type is", dirac.inv_type = QUDA_MG_INVERTER, solve());
  REFUSED("of tol or tol_offset is", dirac.tol = 0, solve());
  REFUSED("of num_offset is", dirac.num_offset = 33, invertMultiShiftQuda(fields, field.at, &dirac));
  REFUSED("of preconditioner is", dirac.solution_type = QUDA_MATPC_SOLUTION, use_multigrid(&dirac, &dirac), solve());
  REFUSED("of vec_infile", multigrid.vec_infile[0][0] = 'v', load(), newMultigridQuda(&multigrid));
  REFUSED("of use_norm_op is", eig.use_norm_op = QUDA_BOOLEAN_FALSE, eigensolve());
  REFUSED("of spectrum is", eig.spectrum = QUDA_SPECTRUM_LI_EIG, eigensolve());

  REFUSED("of paths or coefficients is", paths.coefficients[23] *= 2, gauge_force());
  REFUSED("of paths or coefficients is", paths.steps[3][0][1] = 3, gauge_force());
  REFUSED("of overwrite_mom is", gauge.overwrite_mom = 0, gauge_force());
  REFUSED("of dagger is", dirac.dagger = QUDA_DAG_NO, fermion_force());
  REFUSED("of evmax is", dirac.twist_flavor = QUDA_TWIST_NONDEG_DOUBLET, fermion_force());

  REFUSED("TREFOIL_QUDA_TUNING is \"yes\"", setenv("TREFOIL_QUDA_TUNING", "yes", 1), load());
  REFUSED("abacus", setenv("TREFOIL_QUDA_BACKEND", "abacus", 1), load());
  REFUSED("/absent.json: No such file", setenv("TREFOIL_QUDA_SOLVERS", "/absent.json", 1), load());
  file_is_refused("line 2", "{\n\"cg\" {}}");
  file_is_refused("\"gc\" is no role", "{\"gc\": {}}");
  file_is_refused("the key \"cg\" is repeated", "{\"cg\": {}, \"cg\": {}}");
  file_is_refused("/cg/solver/tolerance is the host's", "{\"cg\": {\"solver\": {\"tolerance\": 0.1}}}");
  file_is_refused("precison", "{\"cg\": {\"precison\": \"half\"}}");
}
