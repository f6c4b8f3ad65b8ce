#include "last_words.hpp"

#include <chrono>
#include <iostream>
#include <thread>

namespace trefoil::mpi {
namespace {

template <class Condition>
bool holds_within(std::chrono::seconds limit, const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool has_claim_from(MPI_Comm ranks, int sender) {
  int found = 0;
  MPI_Iprobe(sender, 0, ranks, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

}  // namespace

void say_last_words(MPI_Comm ranks, int status, const std::string& message) {
  using std::chrono::seconds;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);

  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(ranks, &barrier);
  const auto all_arrived = [&] {
    int done = 0;
    MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    return done != 0;
  };
  if (holds_within(seconds(3), all_arrived)) {
    if (rank == 0) std::cerr << message << std::flush;
    return;
  }

  // The others are computing, or waiting for this rank. Unless another has claimed the word, claim it, and yield only
  // to a lower rank that did so at the same moment.
  bool yields = has_claim_from(ranks, MPI_ANY_SOURCE);
  for (int other = 0; other < size && !yields; ++other) {
    MPI_Request claim = MPI_REQUEST_NULL;
    if (other != rank && MPI_Isend(nullptr, 0, MPI_BYTE, other, 0, ranks, &claim) == MPI_SUCCESS)
      MPI_Request_free(&claim);
  }
  const auto lower_claim = [&] {
    for (int other = 0; other < rank; ++other) {
      if (has_claim_from(ranks, other)) return true;
    }
    return false;
  };
  if (yields || holds_within(seconds(1), lower_claim)) std::this_thread::sleep_for(seconds(20));
  std::cerr << "rank " + std::to_string(rank) + ": " + message << std::flush;
  MPI_Abort(ranks, status);
}

}  // namespace trefoil::mpi
