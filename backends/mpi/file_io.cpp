#include "file_io.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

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

/// Some MPI libraries take what precedes a colon for the name of a file system, unless it has a slash.
int open_file(MPI_Comm ranks, const std::string& path, int mode, MPI_Info hints, MPI_File& file) {
  return MPI_File_open(ranks, std::filesystem::absolute(path).c_str(), mode, hints, &file);
}

}  // namespace

SharedFile::SharedFile(MPI_Comm ranks, Communicator& communicator, std::string path, bool writes)
    : ranks_(ranks),
      communicator_(communicator),
      path_(std::move(path)),
      writes_(writes),
      action_((writes ? "cannot write " : "cannot read ") + path_) {}

/// Closing is collective, and the other ranks may not share an exception. All that was written is on the disk by now.
SharedFile::~SharedFile() {
  if (file_ != MPI_FILE_NULL && std::uncaught_exceptions() == exceptions_) MPI_File_close(&file_);
}

void SharedFile::judge_together(const std::function<void()>& judge) {
  try {
    fail_together(communicator_, judge);
  } catch (const std::runtime_error&) {
    MPI_File_close(&file_);
    throw;
  }
}

/// `move(count, record type, status)` is the collective read or write.
template <class Move>
void SharedFile::move_box(const FileBox& box, const Move& move) {
  const int count = count_of(volume(box.extents));
  Datatype record;
  Datatype mine;
  check(MPI_Type_contiguous(count_of(box.record_bytes), MPI_BYTE, &record.handle), action_);
  check(MPI_Type_commit(&record.handle), action_);
  check(MPI_Type_create_subarray(dimensions, box.whole.data(), box.extents.data(), box.origin.data(), MPI_ORDER_FORTRAN,
                                 record.handle, &mine.handle),
        action_);
  check(MPI_Type_commit(&mine.handle), action_);

  if (file_ == MPI_FILE_NULL) {
    MPI_File opened = MPI_FILE_NULL;
    const int status = open_file(ranks_, path_, writes_ ? MPI_MODE_RDWR : MPI_MODE_RDONLY, MPI_INFO_NULL, opened);
    fail_together(communicator_, [&] { check(status, action_); });
    file_ = opened;
  }
  const int viewed = MPI_File_set_view(file_, static_cast<MPI_Offset>(box.offset), record.handle, mine.handle, "native",
                                       MPI_INFO_NULL);
  MPI_Status outcome{};
  const int moved = move(count, record.handle, &outcome);
  judge_together([&] {
    for (const int result : {viewed, moved}) check(result, action_);
    int records = 0;
    MPI_Get_count(&outcome, record.handle, &records);
    if (records != count) throw std::runtime_error(action_ + ": the file ends early, or the disk is full");
  });
}

void SharedFile::read(const FileBox& box, std::span<std::byte> data) {
  move_box(box, [&](int count, MPI_Datatype record, MPI_Status* outcome) {
    return MPI_File_read_all(file_, data.data(), count, record, outcome);
  });
}

void SharedFile::write(const FileBox& box, std::span<const std::byte> data) {
  move_box(box, [&](int count, MPI_Datatype record, MPI_Status* outcome) {
    const int written = MPI_File_write_all(file_, data.data(), count, record, outcome);
    const int flushed = MPI_File_sync(file_);
    return written != MPI_SUCCESS ? written : flushed;
  });

  // Open MPI 4 reports success for a collective write that the disk had no room for.
  std::vector<std::byte> stored(data.size(), std::byte{0xff});
  read(box, stored);
  judge_together([&] {
    if (!std::ranges::equal(stored, data)) throw std::runtime_error(action_ + ": the disk may be full");
  });
}

bool create_striped(const std::string& path, int writers) {
  constexpr int most_stripes = 16;
  const char* stated = std::getenv("TREFOIL_STRIPES");
  const std::string stripes = stated != nullptr ? stated : std::to_string(std::min(writers, most_stripes));
  if (stripes.empty() || stripes.find_first_not_of("0123456789") != std::string::npos) {
    throw InputError(text(R"(TREFOIL_STRIPES is "{}"; use a whole number, or unset it)", stripes));
  }
  if (stripes == "0") return false;
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "striping_factor", stripes.c_str());
  MPI_Info_set(hints, "striping_unit", "4194304");
  MPI_File file = MPI_FILE_NULL;
  const int status = open_file(MPI_COMM_SELF, path, MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL, hints, file);
  MPI_Info_free(&hints);
  if (status == MPI_SUCCESS) MPI_File_close(&file);
  return status == MPI_SUCCESS;
}

}  // namespace trefoil::mpi
