/* Trefoil for host programs in C, or in any language that can call it. docs/apis.md is the guide.
 *
 * Nodes      are called by their names in the job.
 * Arrays     hold this rank's sites in double, in the layout that the job's `host` states; a complex number is two
 *            doubles. A batch is one field after the other. Any array of sites may lie in host memory or in that of the
 *            context's device. It is borrowed for the length of the call, and an output may be the input itself.
 * Calls      return when their work is done. All ranks make them, with the same arguments apart from the arrays.
 *            One thread at a time uses a context. Contexts share nothing.
 * Failure    is a status, never an exception or an abort. After TREFOIL_BAD_INPUT, the context is as it was.
 */
#ifndef TREFOIL_H
#define TREFOIL_H
/* NOLINTBEGIN(modernize-*) */

#include <stddef.h>
#include <stdint.h>

/* The release of this header. Release 0.1 defines none of these. */
#define TREFOIL_VERSION_MAJOR 0
#define TREFOIL_VERSION_MINOR 2
#define TREFOIL_VERSION_PATCH 0
#define TREFOIL_VERSION "0.2.0"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum trefoil_status {
  TREFOIL_OK = 0,
  TREFOIL_FAILED = 1, /* a fault of the machine or of the code; other ranks may not share it */
  TREFOIL_BAD_INPUT = 2,
  TREFOIL_NOT_CONVERGED = 3,
  TREFOIL_INTERRUPTED = 4 /* by the monitor */
} trefoil_status;

/* Why this thread's last failed call failed, with a line for each fault. It lasts until the next one fails. */
const char* trefoil_last_error(void);

/* The release of the library that runs, which may be later than TREFOIL_VERSION. */
const char* trefoil_version(void);

/* ---- Contexts ---- */

typedef struct trefoil_context trefoil_context;

/* Checks the job, builds its nodes and reads their files. `job` is JSON text; it needs no `tasks`, and may have a
 * `host` and a `let`. `communicator` is NULL for this process alone, or points to MPI_Comm_c2f of a communicator, which
 * is duplicated. On failure, *context is NULL. */
trefoil_status trefoil_create(const char* job, const int* communicator, trefoil_context** context);

/* NULL is allowed. */
void trefoil_destroy(trefoil_context* context);

/* Changes the job at a JSON pointer, as in ("/nodes/M/mu", "0.02"); a new name adds a node. A value that is not JSON is
 * taken as a string. Whatever derives from the value is built anew. Links, pseudofermions and multigrid vectors stay,
 * unless the change lies within their gauge field or, for the vectors, in a key of their setup. A key of the layout, as
 * in ("/host/gamma_basis", "ukqcd"), builds nothing, so it may change from call to call. */
trefoil_status trefoil_set(trefoil_context* context, const char* pointer, const char* value);
trefoil_status trefoil_set_number(trefoil_context* context, const char* pointer, double value);

/* Removes a node that nothing uses, as in "/nodes/M"; its memory serves later ones. A key, as in "/nodes/cg/tolerance",
 * returns to its default, with the effects of trefoil_set. It is no error if a key is absent already. */
trefoil_status trefoil_remove(trefoil_context* context, const char* pointer);

/* For an array of sites that lies in `count` pieces of equal size, such as one for each direction or for each field of
 * a batch. The result stands for that array in the context's next call, other than of this function:
 *
 *   trefoil_set_links(context, "U", trefoil_pieces(context, 4, links_by_direction))
 *
 * It points to no numbers. Any fault of the pieces is reported by the call that gets them. */
double* trefoil_pieces(trefoil_context* context, int count, void* const* pieces);

/* Runs the job's tasks on the links as they are now. A task that is interrupted leaves the links wherever it was. */
trefoil_status trefoil_run(trefoil_context* context);

/* The report as JSON text, with the tasks of the last run. It lasts until the context's next report. */
trefoil_status trefoil_report(trefoil_context* context, const char** report);

typedef enum trefoil_message { TREFOIL_NOTE, TREFOIL_WARNING, TREFOIL_PROGRESS } trefoil_message;

/* Gets what the command would print, and progress about ten times a second. If it answers progress with other than 0 on
 * any rank, the call ends with TREFOIL_INTERRUPTED on all. It may not use the context. */
typedef int (*trefoil_monitor)(void* user, trefoil_message kind, const char* line);

/* The monitor first gets the warnings so far. With NULL, as at the start, the context is silent. */
trefoil_status trefoil_set_monitor(trefoil_context* context, trefoil_monitor monitor, void* user);

/* The cudaStream_t or hipStream_t of the context, or NULL on a CPU. It waits for no other stream, so work on a device
 * array must be finished, or ordered before this stream, when the array is passed. */
trefoil_status trefoil_stream(trefoil_context* context, void** stream);

/* An array of `sites` x `components` complex numbers. Lists are x, y, z, t in every layout. */
typedef struct trefoil_shape {
  int global[4];
  int local[4];
  int origin[4];  /* of this rank's sites */
  size_t sites;   /* on this rank; half of them for a field on one parity */
  int components; /* 36 for links, 12 for a spinor: [flavour][spin][colour] */
} trefoil_shape;

/* Of a gauge field's links, an operator's fields, or a force term's pseudofermion. */
trefoil_status trefoil_get_shape(trefoil_context* context, const char* node, trefoil_shape* shape);

/* ---- Links: [site][direction][row][column], unless the host has `direction_first` ---- */

/* Everything that derives from the links follows, unless they are the same as before. Links that are further than 1e-5
 * from SU(3) are refused; from 1e-13 on they are projected, with a warning. */
trefoil_status trefoil_set_links(trefoil_context* context, const char* gauge, const double* links);
trefoil_status trefoil_get_links(trefoil_context* context, const char* gauge, double* links);

/* ---- Operators and solvers: A is `op` in the host's basis, boundary convention and normalisation ---- */

/* Flags, joined with |. */
enum {
  TREFOIL_ADJOINT = 1, /* A^dagger in the place of A */
  TREFOIL_GUESS = 2,   /* x holds a guess */
  TREFOIL_GAMMA5 = 4   /* Q = gamma_5 A in the place of A, and so Q^dagger with TREFOIL_ADJOINT */
};

/* out = A in, for `count` fields. It takes TREFOIL_ADJOINT and TREFOIL_GAMMA5. */
trefoil_status trefoil_apply(trefoil_context* context, const char* op, int flags, int count, const double* in,
                             double* out);

typedef struct trefoil_result {
  int converged;
  int iterations;
  double true_residual; /* |b - A x| / |b|, recomputed in double */
} trefoil_result;

/* Solves A x = b for `count` sources, to the solver's `tolerance` or else to 1e-10. `results` has one entry per source,
 * or is NULL. With TREFOIL_NOT_CONVERGED, x and the results are written all the same. */
trefoil_status trefoil_solve(trefoil_context* context, const char* solver, const char* op, int flags, int count,
                             const double* b, double* x, trefoil_result* results);

/* Likewise (A + shifts[i]) x[i] = b, for one source, a positive A and `count` shifts that are not negative. */
trefoil_status trefoil_solve_shifts(trefoil_context* context, const char* solver, const char* op, int count,
                                    const double* shifts, const double* b, double* x, trefoil_result* results);

/* Sets *found to the number of eigenpairs that have converged, and writes the first `room` of them in ascending order:
 * complex `values`, and unless it is NULL, `vectors` of norm 1. The context keeps the pairs while A stays the same. */
trefoil_status trefoil_eigensolve(trefoil_context* context, const char* eigensolver, const char* op, int room,
                                  double* values, double* vectors, int* found);

/* For a multigrid node, or a node that holds one inline. Its coarse operators follow links and parameters by
 * themselves. */
enum {
  TREFOIL_UPDATE,  /* does now the setup or refresh that the next solve would start with */
  TREFOIL_REFRESH, /* asks for the vectors to be improved, on the links of the next update or solve */
  TREFOIL_RESET    /* asks for a fresh setup, likewise */
};

trefoil_status trefoil_multigrid(trefoil_context* context, const char* node, int request);

/* ---- Measurements: arrays have `components` complex numbers on every site of the lattice of `node` or `gauge` ---- */

/* Runs one task of any type, given as JSON text, on the nodes as they are now. The job's own tasks stay as they are.
 * *results is its entry of a report, also after TREFOIL_NOT_CONVERGED, and lasts until the context's next such call. */
trefoil_status trefoil_run_task(trefoil_context* context, const char* task, const char** results);

/* Sets *total to the number of a source's fields, and writes `count` of them from number `first` on, in the host's
 * basis and boundary convention for `node`. With a `file_source`, this reads a propagator file. `source` may also name
 * a `quark_propagator`, which gives its solutions with the host's operator, and is solved if it has not been. */
trefoil_status trefoil_get_source(trefoil_context* context, const char* source, const char* node, int components,
                                  int first, int count, double* fields, int* total);

/* out = W in, for a node W of the kind `smearing` and `count` fields. */
trefoil_status trefoil_smear(trefoil_context* context, const char* smearing, const char* node, int components,
                             int count, const double* in, double* out);

/* For `count` fields whose fastest index is the colour, and a `direction` d from 0 to 3:
 *
 *   step +1:  out(x) = U_d(x) in(x + d)        step -1:  out(x) = U_d(x - d)^dagger in(x - d)
 *
 * The links hold no boundary phase, and in(x + L_d) = exp(i pi theta) in(x); so theta is 1 for an antiperiodic field.
 */
trefoil_status trefoil_shift(trefoil_context* context, const char* gauge, int direction, int step, double theta,
                             int components, int count, const double* in, double* out);

/* sums[p][t][c] = sum_x exp(-2 pi i sum_d momenta[p][d] x_d / L_d) in(x, t)[c], for `count` momenta of three integers,
 * over the sites of all ranks and for every global t. `momenta` and `sums` lie in host memory. */
trefoil_status trefoil_slice_sums(trefoil_context* context, const char* node, int components, const double* in,
                                  int count, const int* momenta, double* sums);

/* ---- Molecular dynamics ----
 *
 * Momenta are real, [site][direction][a], for Gell-Mann's lambda_a with a = 1 to 8:
 *
 *   H = sum p_a^2 / 2 + S,   dU/dt = i p_a lambda_a U,   dp_a/dt = -dS/dw_a for U -> exp(i w_a lambda_a) U
 *
 * The calls named `add` do p_a += coefficient dS/dw_a, so a step of length h has the coefficient -h. The host's keys
 * `direction_first` and `momenta` choose other layouts, and with `"forces": "overwrite"` these calls do = for +=.
 */

/* Names random numbers, which are the same on every backend and process grid. Give each use its own `purpose`. */
typedef struct trefoil_random {
  uint64_t seed;
  const char* purpose;
  uint64_t step;
} trefoil_random;

/* Each p_a is Gaussian with variance 1. */
trefoil_status trefoil_draw_momenta(trefoil_context* context, const char* gauge, trefoil_random random,
                                    double* momenta);

/* A `term` is any force term: the gauge action, a determinant, a ratio or a rational. One with a pseudofermion needs it
 * drawn by trefoil_heatbath, or set. The host's normalisation has no effect on terms. */
trefoil_status trefoil_heatbath(trefoil_context* context, const char* term, const char* gauge, trefoil_random random,
                                double* action);
trefoil_status trefoil_set_pseudofermion(trefoil_context* context, const char* term, const double* phi);
trefoil_status trefoil_get_pseudofermion(trefoil_context* context, const char* term, double* phi);
trefoil_status trefoil_action(trefoil_context* context, const char* term, const char* gauge, double* action);
trefoil_status trefoil_add_force(trefoil_context* context, const char* term, const char* gauge, double coefficient,
                                 double* momenta);

/* For a host that solves for itself. `op` is an asymmetric Schur complement A, and N is A^dagger A, or with
 * TREFOIL_ADJOINT, A A^dagger. Given x[i] = (N + shift_i)^-1 phi_i, it adds the force of phi_i^dagger x[i] with
 * coefficients[i], for `count` solutions. It also takes TREFOIL_GAMMA5. */
trefoil_status trefoil_add_solution_force(trefoil_context* context, const char* op, int flags, int count,
                                          const double* coefficients, const double* x, double* momenta);

/* The same with two more parts, in one pass. With the vectors held fixed, it adds
 *
 *   -2 sum_i coefficients[i] Re (A x[i] - phi[i])^dagger dA x[i] + trace_log d log |det M_qq|
 *
 * where M_qq is the block that A has eliminated. Flags replace A, as above. `phi` is NULL, which stands for 0, or holds
 * `count` fields. With them it is the force of a ratio, phi^dagger B (A^dagger A)^-1 B^dagger phi, where B - A does not
 * depend on the links and x = (A^dagger A)^-1 B^dagger phi. */
trefoil_status trefoil_add_determinant_force(trefoil_context* context, const char* op, int flags, int count,
                                             const double* coefficients, const double* x, const double* phi,
                                             double trace_log, double* momenta);

/* Adds the force of sum_i coefficients[i] Re left[i]^dagger A right[i], for `count` pairs of fixed vectors. `op` is a
 * Dirac operator or its asymmetric Schur complement. It takes TREFOIL_ADJOINT and TREFOIL_GAMMA5. */
trefoil_status trefoil_add_pair_force(trefoil_context* context, const char* op, int flags, int count,
                                      const double* coefficients, const double* left, const double* right,
                                      double* momenta);

enum { TREFOIL_EVEN, TREFOIL_ODD };

/* S = log |det A_pp|, for the site-local blocks of a Dirac operator on one parity. Two flavours have -2 S in their
 * action, and a doublet -S. The force terms hold it already. */
trefoil_status trefoil_trace_log(trefoil_context* context, const char* op, int parity, double* value);
trefoil_status trefoil_add_trace_log_force(trefoil_context* context, const char* op, int parity, double coefficient,
                                           double* momenta);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */
#endif
