/* The Slater engine for host programs: the determinants of a batch of walkers, while their electrons move one at a
 * time. Link trefoil_slater as well as trefoil, whose rules for arrays, calls and failure hold here too.
 *
 * A walker's matrix is A[e][j] = phi_j(r_e). An orbital is one double, or two if `is_complex`; ratios, gradients,
 * Laplacians, phases and inverses are always complex. Each rank has its own walkers, and no call is collective.
 */
#ifndef TREFOIL_SLATER_H
#define TREFOIL_SLATER_H
/* NOLINTBEGIN(modernize-*) */

#include "trefoil.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trefoil_slater trefoil_slater;

/* The last three are as in the node `slater`, and 0 takes the default. */
typedef struct trefoil_slater_options {
  int electrons;
  int walkers;
  int is_complex;
  int is_single; /* the inverse and its updates are in single */
  int delay;
  int recompute;
  double max_drift;
} trefoil_slater_options;

/* On the context's backend: one thread at a time uses the two. On failure, *engine is NULL. */
trefoil_status trefoil_slater_create(trefoil_context* context, const trefoil_slater_options* options,
                                     trefoil_slater** engine);

/* Before or after its context. NULL is allowed. */
void trefoil_slater_destroy(trefoil_slater* engine);

/* Starts from matrices[walker][electron][orbital]. A singular one is TREFOIL_BAD_INPUT. */
trefoil_status trefoil_slater_set(trefoil_slater* engine, const double* matrices);

/* Proposes values[walker][orbital] as the electron's row, and gives ratios[walker] = det A' / det A. With
 * derivatives[walker][3][orbital] at the new place, it also gives gradients[walker][3] there; or both are NULL. */
trefoil_status trefoil_slater_ratio(trefoil_slater* engine, int electron, const double* values,
                                    const double* derivatives, double* ratios, double* gradients);

/* Makes the proposed move where accepted[walker] is not 0. A ratio of zero is TREFOIL_BAD_INPUT: that walker stays as
 * it was, and the others go on. */
trefoil_status trefoil_slater_accept(trefoil_slater* engine, const uint8_t* accepted);

/* gradients[walker][3] = grad_e det A / det A, from derivatives[walker][3][orbital]. */
trefoil_status trefoil_slater_gradient(trefoil_slater* engine, int electron, const double* derivatives,
                                       double* gradients);

/* laplacians[walker] = laplace_e det A / det A, from derivatives[walker][orbital]. */
trefoil_status trefoil_slater_laplacian(trefoil_slater* engine, int electron, const double* derivatives,
                                        double* laplacians);

/* Inverts the matrices afresh, in double. */
trefoil_status trefoil_slater_recompute(trefoil_slater* engine);

/* det A = phases[walker] exp(log_moduli[walker]) */
trefoil_status trefoil_slater_determinants(trefoil_slater* engine, double* log_moduli, double* phases);

/* inverse[orbital][electron] */
trefoil_status trefoil_slater_inverse(trefoil_slater* engine, int walker, double* inverse);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */
#endif
