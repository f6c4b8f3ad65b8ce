// Stands in for RCCL on the emulated runtime. Its calls only queue their work, which MPI does when its turn comes.
#include <hip/hip_runtime.h>
#include <mpi.h>

#include <array>
#include <cstring>
#include <utility>
#include <vector>

namespace {

struct Call {
  const void* from;
  void* to;
  int bytes, peer;
};

struct UniqueId {
  std::array<char, 128> bytes;
};

constexpr int invalid_usage = 5;
constexpr UniqueId issued{{'m', 'o', 'c', 'k', 0, 1}};

std::vector<Call> group;
hipStream_t group_queue = nullptr;
MPI_Comm world = MPI_COMM_NULL;  // Null on one rank, where MPI does not run.

int add(const Call& call, int type, hipStream_t queue) {
  group.push_back(call);
  group_queue = queue;
  return type == 0 ? 0 : invalid_usage;
}

void exchange(const std::vector<Call>& calls) {
  if (world == MPI_COMM_NULL) {
    for (std::size_t n = 0; n < calls.size(); n += 2) std::memcpy(calls[n + 1].to, calls[n].from, calls[n].bytes);
    return;
  }
  std::vector<MPI_Request> requests(calls.size());
  for (std::size_t n = 0; n < calls.size(); ++n) {
    const auto [from, to, bytes, peer] = calls[n];
    from != nullptr ? MPI_Isend(from, bytes, MPI_BYTE, peer, 0, world, &requests[n])
                    : MPI_Irecv(to, bytes, MPI_BYTE, peer, 0, world, &requests[n]);
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are RCCL's.
extern "C" {

const char* ncclGetErrorString(int /*result*/) { return "invalid usage"; }

int ncclGetUniqueId(UniqueId* id) {
  *id = issued;
  return 0;
}

int ncclCommInitRank(void** comm, int ranks, UniqueId id, int /*rank*/) {
  *comm = &world;
  if (ranks > 1) MPI_Comm_dup(MPI_COMM_WORLD, &world);
  return id.bytes == issued.bytes ? 0 : invalid_usage;
}

int ncclCommDestroy(void* /*comm*/) { return 0; }
int ncclGroupStart() { return group.empty() ? 0 : invalid_usage; }
int ncclGroupEnd() {
  return emulated_command(group_queue, [calls = std::exchange(group, {})] { exchange(calls); });
}

int ncclSend(const void* from, std::size_t count, int type, int peer, void* /*comm*/, hipStream_t queue) {
  return add({from, nullptr, static_cast<int>(count), peer}, type, queue);
}

int ncclRecv(void* to, std::size_t count, int type, int peer, void* /*comm*/, hipStream_t queue) {
  return add({nullptr, to, static_cast<int>(count), peer}, type, queue);
}

int ncclAllReduce(const void* from, void* to, std::size_t count, int type, int operation, void* /*comm*/,
                  hipStream_t queue) {
  if (from != to || type != 8 || operation != 0) return invalid_usage;
  return emulated_command(queue, [=] {
    if (world != MPI_COMM_NULL) MPI_Allreduce(MPI_IN_PLACE, to, static_cast<int>(count), MPI_DOUBLE, MPI_SUM, world);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
