/* A host with its own links, momenta and integrator, in tmLQCD's layout. Trefoil gives it actions and forces.
 *
 * It names its random numbers as the task `hmc` does, and so repeats the trajectory of trajectory.json. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trefoil.h>

enum { seed = 7, steps = 20, term_count = 3 };
static const double length = 0.5;
static const char* const terms[term_count] = {"glue", "det", "ratio"};

static const char job[] =
    "{\"version\": 1,"
    " \"host\": {\"axes\": \"zyxt\", \"directions\": \"txyz\", \"boundary\": \"spread\"},"
    " \"nodes\": {"
    "  \"U\": {\"type\": \"gauge_start\", \"lattice\": [4, 2, 6, 4], \"start\": \"hot\", \"seed\": 1},"
    "  \"M\": {\"type\": \"twisted_clover\", \"gauge\": \"U\", \"kappa\": 0.13, \"mu\": 0.1, \"csw\": 1.0},"
    "  \"cg\": {\"type\": \"cg\", \"tolerance\": 1e-13},"
    "  \"glue\": {\"type\": \"gauge_action\", \"beta\": 1.9, \"c1\": \"iwasaki\"},"
    "  \"det\": {\"type\": \"determinant\", \"operator\": \"M\", \"rho\": 0.3, \"solver\": \"cg\"},"
    "  \"ratio\": {\"type\": \"determinant_ratio\", \"operator\": \"M\", \"rho_denominator\": 0.3,"
    "              \"solver\": \"cg\"},"
    "  \"wilson\": {\"type\": \"gauge_action\", \"beta\": 1}}}";

typedef double complex Link[3][3];
typedef double Momentum[8];

static void check(trefoil_status status) {
  if (status == TREFOIL_OK) return;
  fprintf(stderr, "%s\n", trefoil_last_error());
  exit(status);
}

/* U = exp(i h p_a lambda_a) U, by its series. */
static void move_link(Link u, const Momentum p, double h) {
  const double p8 = p[7] / sqrt(3);
  const Link generator = {{p8 + p[2], p[0] - I * p[1], p[3] - I * p[4]},
                          {p[0] + I * p[1], p8 - p[2], p[5] - I * p[6]},
                          {p[3] + I * p[4], p[5] + I * p[6], -2 * p8}};
  for (int column = 0; column < 3; ++column) {
    double complex term[3] = {u[0][column], u[1][column], u[2][column]};
    for (int order = 1; order <= 24; ++order) {
      double complex next[3] = {0};
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) next[i] += I * h / order * generator[i][j] * term[j];
        u[i][column] += next[i];
      }
      memcpy(term, next, sizeof(term));
    }
  }
}

static double kinetic_energy(const double* momenta, size_t links) {
  double sum = 0;
  for (size_t n = 0; n < 8 * links; ++n) sum += momenta[n] * momenta[n] / 2;
  return sum;
}

static void kick(trefoil_context* context, double* momenta, double h) {
  for (int n = 0; n < term_count; ++n) check(trefoil_add_force(context, terms[n], "U", -h, momenta));
}

int main(void) {
  trefoil_context* context = NULL;
  trefoil_shape shape;
  check(trefoil_create(job, NULL, &context));
  check(trefoil_get_shape(context, "U", &shape));
  const size_t count = 4 * shape.sites;
  Link* links = malloc(count * sizeof(Link));
  double* momenta = malloc(count * sizeof(Momentum));
  if (links == NULL || momenta == NULL) abort();
  check(trefoil_get_links(context, "U", (double*)links));

  double action = 0;
  check(trefoil_draw_momenta(context, "U", (trefoil_random){seed, "/tasks/0 hmc momenta", 1}, momenta));
  double delta_h = -kinetic_energy(momenta, count);
  for (int n = 0; n < term_count; ++n) {
    char purpose[64];
    snprintf(purpose, sizeof(purpose), "/tasks/0 hmc term %s", terms[n]);
    check(trefoil_heatbath(context, terms[n], "U", (trefoil_random){seed, purpose, 1}, &action));
    delta_h -= action;
  }

  const double h = length / steps;
  kick(context, momenta, h / 2);
  for (int step = 1; step <= steps; ++step) {
    for (size_t n = 0; n < count; ++n) move_link(links[n], momenta + 8 * n, h);
    check(trefoil_set_links(context, "U", (double*)links));
    kick(context, momenta, step < steps ? h : h / 2);
  }

  delta_h += kinetic_energy(momenta, count);
  for (int n = 0; n < term_count; ++n) {
    check(trefoil_action(context, terms[n], "U", &action));
    delta_h += action;
  }
  check(trefoil_action(context, "wilson", "U", &action));
  printf("{\"delta_h\": %.15g, \"plaquette\": %.15g}\n", delta_h, 1 - action / (6 * (double)shape.sites));

  free(momenta);
  free(links);
  trefoil_destroy(context);
  return 0;
}
