/* From Trefoil's plain arrays of the whole lattice to this rank's arrays for QUDA, without any help from the library.
 */
#ifndef ARRAYS_H
#define ARRAYS_H

#include <complex.h>

enum { LX = 4, LY = 2, LZ = 6, LT = 8, SITES = LX * LY * LZ * LT };

/* This rank holds `local_t` slices from `first_t` on. */
extern int first_t, local_t;

/* Each has room for the whole lattice, and a spinor for a doublet. */
typedef struct {
  double complex at[SITES * 24];
} Spinor;
typedef struct {
  double complex at[4 * SITES * 9];
} Links;
typedef struct {
  double at[4 * SITES * 10];
} Momenta;

typedef enum { ALL_SITES, EVEN_SITES, ODD_SITES } Sites;

/* As in tmLQCD, a field on one parity is in the basis of DeGrand and Rossi. The rest of the result is zero. */
Spinor spinor_for_quda(const Spinor* plain, int flavours, Sites sites);

/* Each link along d gets exp(i pi theta_d / L_d), and U_t on the last slice gets `last_sign`. */
Links links_for_quda(const Links* plain, const double theta[4], double last_sign);
Momenta momenta_for_quda(const Momenta* plain);

void point_to_links(Links* links, void* directions[4]);
void point_to_momenta(Momenta* momenta, void* directions[4]);

/* Seeded by `n`. */
Spinor noise(int n);

Spinor gamma5_plain(Spinor field);
Spinor gamma5_degrand_rossi(Spinor field);

#endif
