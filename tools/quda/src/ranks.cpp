#include "ranks.hpp"

#ifdef TREFOIL_QUDA_MPI
#include <mpi.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "fault.hpp"

namespace trefoil_quda {

#ifdef TREFOIL_QUDA_MPI

namespace {

struct World {
  int rank = 0;
  int size = 1;
};

World world() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  World found;
  if (started == 0 || ended != 0) return found;
  MPI_Comm_rank(MPI_COMM_WORLD, &found.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &found.size);
  return found;
}

int count_t_fastest(const int* at, void* data) {
  const Coordinates& grid = *static_cast<const Coordinates*>(data);
  return ((at[0] * grid[1] + at[1]) * grid[2] + at[2]) * grid[3] + at[3];
}

}  // namespace

void Ranks::arrange(const Coordinates& grid, QudaCommsMap map, void* data) {
  release();
  grid_ = grid;
  if (count() != world().size) refuse("the grid has {} ranks, but MPI runs {}", count(), world().size);
  if (count() == 1) return;

  std::vector<int> theirs(count());
  for (int n = 0; n < count(); ++n) {
    const Coordinates at{n % grid[0], n / grid[0] % grid[1], n / (grid[0] * grid[1]) % grid[2],
                         n / (count() / grid[3])};
    theirs[n] = map != nullptr ? map(at.data(), data) : count_t_fastest(at.data(), &grid_);
  }
  const auto place = std::ranges::find(theirs, world().rank);
  if (place == theirs.end()) refuse("the map gives rank {} no place in the grid", world().rank);
  MPI_Comm ordered = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, static_cast<int>(place - theirs.begin()), &ordered);
  handle_ = MPI_Comm_c2f(ordered);
}

void Ranks::release() {
  if (!handle_) return;
  MPI_Comm ordered = MPI_Comm_f2c(*handle_);
  MPI_Comm_free(&ordered);
  *this = {};
}

void Ranks::broadcast(std::span<double> values, int from) const {
  if (handle_) MPI_Bcast(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, from, MPI_Comm_f2c(*handle_));
}

bool is_first_process() { return world().rank == 0; }

void end_all_processes(int status) {
  if (world().size > 1) MPI_Abort(MPI_COMM_WORLD, status);
  std::exit(status);
}

#else

void Ranks::arrange(const Coordinates& grid, QudaCommsMap, void*) {
  if (grid != grid_) refuse("the grid has several ranks, but this Trefoil was built without MPI");
}

void Ranks::release() {}
void Ranks::broadcast(std::span<double>, int) const {}
bool is_first_process() { return true; }
void end_all_processes(int status) { std::exit(status); }

#endif

}  // namespace trefoil_quda
