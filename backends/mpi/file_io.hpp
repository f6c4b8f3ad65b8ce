// A Communicator's files, by collective MPI-IO.
#pragma once

#include "mpi_support.hpp"
#include "trefoil/field/communicator.hpp"

namespace trefoil::mpi {

/// It is opened when it is first used. After an error, which all ranks get, it is closed again.
class SharedFile {
 public:
  /// `ranks` and `communicator` are the same processes.
  SharedFile(MPI_Comm ranks, Communicator& communicator, std::string path, bool writes);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  void read(const FileBox& box, std::span<std::byte> data);
  void write(const FileBox& box, std::span<const std::byte> data);

 private:
  template <class Move>
  void move_box(const FileBox& box, const Move& move);
  void judge_together(const std::function<void()>& judge);

  MPI_Comm ranks_;
  Communicator& communicator_;
  std::string path_;
  bool writes_;
  std::string action_;
  MPI_File file_ = MPI_FILE_NULL;
  int exceptions_ = std::uncaught_exceptions();
};

/// Communicator::create_striped, for so many writers.
bool create_striped(const std::string& path, int writers);

}  // namespace trefoil::mpi
