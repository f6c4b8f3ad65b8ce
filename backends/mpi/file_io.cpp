#include "file_io.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

namespace trefoil::mpi {
namespace {

class Datatype {
 public:
  Datatype() = default;
  Datatype(const Datatype&) = delete;
  Datatype& operator=(const Datatype&) = delete;
  ~Datatype() {
    if (handle != MPI_DATATYPE_NULL) MPI_Type_free(&handle);
  }

  MPI_Datatype handle = MPI_DATATYPE_NULL;
};

/// `move(file, count, record type, status)` is the collective read or write.
template <class Move>
void move_box(MPI_Comm ranks, Communicator& communicator, const std::string& path, const FileBox& box, int mode,
              const Move& move) {
  const std::string action = (mode == MPI_MODE_RDONLY ? "cannot read " : "cannot write ") + path;
  const int count = count_of(volume(box.extents));
  Datatype record;
  Datatype mine;
  check(MPI_Type_contiguous(count_of(box.record_bytes), MPI_BYTE, &record.handle), action);
  check(MPI_Type_commit(&record.handle), action);
  check(MPI_Type_create_subarray(dimensions, box.whole.data(), box.extents.data(), box.origin.data(), MPI_ORDER_FORTRAN,
                                 record.handle, &mine.handle),
        action);
  check(MPI_Type_commit(&mine.handle), action);

  // Some MPI libraries take what precedes a colon for the name of a file system, unless it has a slash.
  MPI_File file = MPI_FILE_NULL;
  int status = MPI_File_open(ranks, std::filesystem::absolute(path).c_str(), mode, MPI_INFO_NULL, &file);
  fail_together(communicator, [&] { check(status, action); });
  status =
      MPI_File_set_view(file, static_cast<MPI_Offset>(box.offset), record.handle, mine.handle, "native", MPI_INFO_NULL);
  MPI_Status outcome{};
  const int moved = move(file, count, record.handle, &outcome);
  const int closed = MPI_File_close(&file);
  fail_together(communicator, [&] {
    for (const int result : {status, moved, closed}) check(result, action);
    int records = 0;
    MPI_Get_count(&outcome, record.handle, &records);
    if (records != count) throw std::runtime_error(action + ": the file ends early, or the disk is full");
  });
}

}  // namespace

void read_box(MPI_Comm ranks, Communicator& communicator, const std::string& path, const FileBox& box,
              std::span<std::byte> data) {
  move_box(ranks, communicator, path, box, MPI_MODE_RDONLY,
           [&](MPI_File file, int count, MPI_Datatype record, MPI_Status* outcome) {
             return MPI_File_read_all(file, data.data(), count, record, outcome);
           });
}

void write_box(MPI_Comm ranks, Communicator& communicator, const std::string& path, const FileBox& box,
               std::span<const std::byte> data) {
  move_box(ranks, communicator, path, box, MPI_MODE_WRONLY,
           [&](MPI_File file, int count, MPI_Datatype record, MPI_Status* outcome) {
             const int written = MPI_File_write_all(file, data.data(), count, record, outcome);
             const int flushed = MPI_File_sync(file);
             return written != MPI_SUCCESS ? written : flushed;
           });

  // Open MPI 4 reports success for a collective write that the disk had no room for.
  std::vector<std::byte> stored(data.size(), std::byte{0xff});
  read_box(ranks, communicator, path, box, stored);
  fail_together(communicator, [&] {
    if (!std::ranges::equal(stored, data)) throw std::runtime_error("cannot write " + path + ": the disk may be full");
  });
}

}  // namespace trefoil::mpi
