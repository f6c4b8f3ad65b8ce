// The Communicator over MPI.
#include <map>
#include <numeric>
#include <vector>

#include "file_io.hpp"
#include "gpu_awareness.hpp"
#include "last_words.hpp"
#include "sums.hpp"
#include "trefoil/core/launcher.hpp"

namespace trefoil::mpi {
namespace {

class Requests final : public Transfer {
 public:
  Requests(MPI_Comm ranks, std::span<const Message> messages) : requests_(2 * messages.size(), MPI_REQUEST_NULL) {
    // With two ranks in a direction, both neighbours are the same rank; the tag tells their messages apart.
    for (int i = 0; i < count_of(messages.size()); ++i) {
      const Message& m = messages[i];
      check(MPI_Irecv(m.receive, count_of(m.bytes), MPI_BYTE, m.from, i, ranks, &requests_[i]), "receiving a halo");
    }
    for (int i = 0; i < count_of(messages.size()); ++i) {
      const Message& m = messages[i];
      check(MPI_Isend(m.send, count_of(m.bytes), MPI_BYTE, m.to, i, ranks, &requests_[messages.size() + i]),
            "sending a halo");
    }
  }

  /// After an exception, nothing may arrive in memory that is about to be freed.
  ~Requests() override {
    for (std::size_t i = 0; i < requests_.size() / 2; ++i) {
      if (requests_[i] != MPI_REQUEST_NULL) MPI_Cancel(&requests_[i]);
    }
  }

  void wait() override {
    check(MPI_Waitall(count_of(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE), "exchanging halos");
  }

 private:
  std::vector<MPI_Request> requests_;
};

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(MPI_Comm source, bool finalises) : finalises_(finalises) {
    check(MPI_Comm_dup(source, &ranks_), "duplicating the MPI communicator");
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
    for (MPI_Comm* own : {&sums_, &emergency_}) check(MPI_Comm_dup(ranks_, own), "duplicating the MPI communicator");
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine), "finding local ranks");
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_size_);
    MPI_Comm_free(&machine);
  }

  ~MpiCommunicator() override {
    int finalised = 0;
    MPI_Finalized(&finalised);
    if (finalised != 0) return;
    // A rank that has finished waits here, where an abort can still reach it.
    if (finalises_) MPI_Barrier(ranks_);
    for (MPI_Comm* own : {&emergency_, &sums_, &ranks_}) MPI_Comm_free(own);
    if (finalises_) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }

  void sum(std::span<double> values) override { sum_over(sums_, values); }

  std::vector<std::string> gather(const std::string& mine) override {
    const int length = count_of(mine.size());
    std::vector<int> lengths(size_);
    check(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks_), "gathering from all ranks");
    std::vector<int> starts(size_);
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string joined(starts.back() + lengths.back(), '\0');
    check(MPI_Allgatherv(mine.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(), MPI_BYTE, ranks_),
          "gathering from all ranks");
    std::vector<std::string> all;
    all.reserve(size_);
    for (int other = 0; other < size_; ++other) all.push_back(joined.substr(starts[other], lengths[other]));
    return all;
  }

  std::unique_ptr<Transfer> start(std::span<const Message> messages) override {
    return std::make_unique<Requests>(ranks_, messages);
  }

  bool reaches_memory_of(std::string_view backend) const override {
    const auto known = awareness_.find(backend);
    return (known != awareness_.end() ? known : awareness_.emplace(backend, is_aware_of(backend)).first)->second;
  }

  void read(const std::string& path, const FileBox& box, std::span<std::byte> data) override {
    file_at(path, false)->read(box, data);
  }

  void write(const std::string& path, const FileBox& box, std::span<const std::byte> data) override {
    file_at(path, true)->write(box, data);
  }

  std::shared_ptr<const void> keep_open(const std::string& path, bool writes) override { return file_at(path, writes); }

  bool create_striped(const std::string& path) const override { return mpi::create_striped(path, size_); }

  void abandon(int status, const std::string& message) override { say_last_words(emergency_, status, message); }

 private:
  std::shared_ptr<SharedFile> file_at(const std::string& path, bool writes) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<SharedFile>& kept = files_[{path, writes}];
    std::shared_ptr<SharedFile> file = kept.lock();
    if (!file) kept = file = std::make_shared<SharedFile>(ranks_, *this, path, writes);
    return file;
  }

  std::map<std::pair<std::string, bool>, std::weak_ptr<SharedFile>> files_;
  mutable std::map<std::string, bool, std::less<>> awareness_;  ///< By backend.
  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Comm sums_ = MPI_COMM_NULL;
  MPI_Comm emergency_ = MPI_COMM_NULL;
  bool finalises_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
};

bool initialised() {
  int flag = 0;
  MPI_Initialized(&flag);
  return flag != 0;
}

class MpiService final : public Mpi {
 public:
  std::shared_ptr<Communicator> world() const override {
    const bool ours = !initialised();
    int threads = 0;
    if (ours) check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threads), "starting MPI");
    return std::make_shared<MpiCommunicator>(MPI_COMM_WORLD, ours);
  }

  std::shared_ptr<Communicator> adopt(int fortran_handle) const override {
    if (!initialised()) throw std::invalid_argument("MPI is not initialised, or Trefoil was built with another MPI");
    int finalised = 0;
    MPI_Finalized(&finalised);
    if (finalised != 0) throw std::invalid_argument("MPI is finalised already");
    MPI_Comm given = MPI_Comm_f2c(fortran_handle);
    if (given == MPI_COMM_NULL || given == MPI_Comm{}) {
      throw std::invalid_argument("the communicator is null or unknown; pass MPI_Comm_c2f of one that this rank is in");
    }
    return std::make_shared<MpiCommunicator>(given, false);
  }
};

TREFOIL_SERVICE(Mpi::service, MpiService);

}  // namespace
}  // namespace trefoil::mpi
