#include "arrays.h"

#include <math.h>
#include <string.h>

int first_t = 0, local_t = LT;

enum { SLICE = LX * LY * LZ };

static int local_sites(void) { return SLICE * local_t; }

static int global_site(int local) { return local + SLICE * first_t; }

static int parity_of(int site) { return (site % LX + site / LX % LY + site / (LX * LY) % LZ + site / SLICE) % 2; }

static int even_first(int local) { return parity_of(global_site(local)) * local_sites() / 2 + local / 2; }

static void copy_flavour(double complex* to, const double complex* from, int rotate) {
  static const int sign[4] = {-1, 1, 1, -1};
  for (int i = 0; i < 12; ++i) to[i] = rotate ? sign[i / 3] * from[3 * (3 - i / 3) + i % 3] : from[i];
}

Spinor spinor_for_quda(const Spinor* plain, int flavours, Sites sites) {
  Spinor out = {{0}};
  const int whole = sites == ALL_SITES;
  for (int local = 0; local < local_sites(); ++local) {
    const int site = global_site(local);
    if (!whole && parity_of(site) != (sites == ODD_SITES)) continue;
    for (int f = 0; f < flavours; ++f) {
      const int block = whole ? parity_of(site) * flavours + f : f;
      copy_flavour(out.at + 12 * (block * local_sites() / 2 + local / 2),
                   plain->at + 12 * ((whole ? site : site / 2) * flavours + f), !whole);
    }
  }
  return out;
}

Links links_for_quda(const Links* plain, const double theta[4], double last_sign) {
  static const int extent[4] = {LX, LY, LZ, LT};
  Links out = {{0}};
  for (int local = 0; local < local_sites(); ++local) {
    const int site = global_site(local);
    for (int d = 0; d < 4; ++d) {
      const double sign = d == 3 && site / SLICE == LT - 1 ? last_sign : 1;
      const double complex phase = sign * cexp(I * acos(-1) * theta[d] / extent[d]);
      double complex* link = out.at + 9 * (d * SITES + even_first(local));
      for (int i = 0; i < 9; ++i) link[i] = phase * plain->at[9 * (4 * site + d) + i];
    }
  }
  return out;
}

Momenta momenta_for_quda(const Momenta* plain) {
  Momenta out = {{0}};
  for (int local = 0; local < local_sites(); ++local) {
    for (int d = 0; d < 4; ++d) {
      const double* p = plain->at + 8 * (4 * global_site(local) + d);
      const double third = p[7] / sqrt(3);
      const double matrix[10] = {p[1], p[0], p[4], p[3], p[6], p[5], third + p[2], third - p[2], -2 * third, 0};
      memcpy(out.at + 10 * (d * SITES + even_first(local)), matrix, sizeof matrix);
    }
  }
  return out;
}

void point_to_links(Links* links, void* directions[4]) {
  for (int d = 0; d < 4; ++d) directions[d] = links->at + 9 * SITES * d;
}

void point_to_momenta(Momenta* momenta, void* directions[4]) {
  for (int d = 0; d < 4; ++d) directions[d] = momenta->at + 10 * SITES * d;
}

Spinor noise(int n) {
  Spinor field;
  for (int i = 0; i < SITES * 24; ++i) field.at[i] = cos(0.37 * i * i + n) + I * sin(0.71 * i * i + 2 * n * i);
  return field;
}

static Spinor negate_two_spins(Spinor field, int upper) {
  for (int i = 0; i < SITES * 24; ++i) {
    if ((i % 12 < 6) == upper) field.at[i] = -field.at[i];
  }
  return field;
}

Spinor gamma5_plain(Spinor field) { return negate_two_spins(field, 0); }

Spinor gamma5_degrand_rossi(Spinor field) { return negate_two_spins(field, 1); }
