/* trefoil_quda_test [ranks | refusals]. With `ranks` it runs under MPI, and splits the lattice in t. */
#ifdef WITH_MPI
#include <mpi.h>
#endif
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "tests.h"
#include "trefoil.h"

static int ranks = 1, checks = 0, failures = 0;

void expect(int holds, const char* property) {
  ++checks;
  if (holds) return;
  ++failures;
  printf("FAILED: %s\n", property);
}

double sum_over_ranks(double value) {
#ifdef WITH_MPI
  if (ranks > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
  return value;
}

/* Against any order that Trefoil would take by itself. */
static int backwards_in_t(const int* coords, void* data) { return *(const int*)data - 1 - coords[3]; }

void start_library(void) {
  const int grid[4] = {1, 1, 1, ranks};
  initCommsGridQuda(4, grid, backwards_in_t, &ranks);
  initQuda(-1);
}

static int lacks_device(const char* backend) {
  if (strcmp(backend, "cuda") != 0 && strcmp(backend, "hip") != 0) return 0;
  char job[100];
  snprintf(job, sizeof job, "{\"version\": 1, \"host\": {\"backend\": \"%s\"}, \"nodes\": {}}", backend);
  trefoil_context* context = NULL;
  const trefoil_status status = trefoil_create(job, NULL, &context);
  trefoil_destroy(context);
  return status != TREFOIL_OK && strstr(trefoil_last_error(), "no device") != NULL;
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  const char* backend = getenv("TREFOIL_TEST_BACKEND") != NULL ? getenv("TREFOIL_TEST_BACKEND") : "cpu";
  if (lacks_device(backend)) return 77;
  setenv("TREFOIL_QUDA_BACKEND", backend, 1);
  unsetenv("TREFOIL_QUDA_TUNING");
  unsetenv("TREFOIL_QUDA_SOLVERS");

  if (strcmp(mode, "refusals") == 0) {
    test_refusals();
#ifdef WITH_MPI
  } else if (strcmp(mode, "ranks") == 0) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    local_t = LT / ranks;
    first_t = local_t * (ranks - 1 - rank);
    test_calls();
    MPI_Finalize();
#endif
  } else {
    test_calls();
  }
  printf("%d of %d checks failed\n", failures, checks);
  return failures != 0;
}
