#include "sums.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <vector>

namespace trefoil::mpi {

/// In each step, two ranks swap their sums so far, and both add the same two numbers. The ranks beyond a power of 2
/// hand their values to a lower one, and get the result from it.
void sum_over(MPI_Comm ranks, std::span<double> values) {
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  const int count = count_of(values.size());
  std::vector<double> theirs(values.size());
  const auto exchange = [&](int to, int from) {
    check(MPI_Sendrecv(values.data(), count, MPI_DOUBLE, to, 0, theirs.data(), count, MPI_DOUBLE, from, 0, ranks,
                       MPI_STATUS_IGNORE),
          "summing over ranks");
  };
  const auto add_theirs = [&] { std::ranges::transform(values, theirs, values.begin(), std::plus()); };

  const auto paired = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
  if (rank >= paired) {
    exchange(rank - paired, rank - paired);
    std::ranges::copy(theirs, values.begin());
    return;
  }
  const int guest = rank + paired;
  if (guest < size) {
    exchange(MPI_PROC_NULL, guest);
    add_theirs();
  }
  for (int distance = 1; distance < paired; distance *= 2) {
    exchange(rank ^ distance, rank ^ distance);
    add_theirs();
  }
  if (guest < size) exchange(guest, MPI_PROC_NULL);
}

}  // namespace trefoil::mpi
