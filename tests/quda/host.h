/* The parameters that tmLQCD passes, with the fields that it leaves stale. */
#ifndef HOST_H
#define HOST_H

#include "arrays.h"
#include "quda.h"

/* In Trefoil's conventions. A doublet has epsbar, and its mu is mubar. */
typedef struct {
  double kappa, mu, csw, rho, epsbar;
} Quark;

int flavours_of(Quark quark);

QudaGaugeParam gauge_param(void);
QudaGaugeParam force_param(void);

/* For CG to the relative tolerance 1e-12. */
QudaInvertParam invert_param(Quark quark, QudaSolutionType solution);

QudaEigParam eig_param(QudaInvertParam* dirac, QudaEigSpectrumType end);
QudaMultigridParam multigrid_param(QudaInvertParam* dirac);
void use_multigrid(QudaInvertParam* param, void* multigrid);

/* The 6 staples, and then the 18 paths of the rectangles. */
typedef struct {
  int steps[4][24][5];
  int* of_direction[4][24];
  int** all[4];
  int lengths[24];
  double coefficients[24];
} Paths;

void make_paths(Paths* paths, double beta, double c1);

/* The library then reads `text` from a file at its next start. Call forget_solvers after that. */
void offer_solvers(const char* text);
void forget_solvers(void);

#endif
