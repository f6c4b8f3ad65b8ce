#include "trefoil/file/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

bool still_named(int descriptor, const std::string& path) {
  struct stat held {};
  struct stat named {};
  return fstat(descriptor, &held) != 0 || (stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino);
}

}  // namespace

void lock_open_file(int descriptor, const std::string& path) {
  // Other errors mean a file system without locks.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(text("{} is in use by another run; wait for its end, or choose other file names", path));
  }
}

FileLock::FileLock(const std::string& path) {
  std::error_code unresolved;
  const std::filesystem::path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unresolved);
  if (unresolved) return;
  lock_path_ = target.parent_path() / text(".{}.lock", target.filename().string());
  while ((descriptor_ = open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
    try {
      lock_open_file(descriptor_, path);
    } catch (const InputError&) {
      close(descriptor_);
      throw;
    }
    // The run before may have removed the file between the two calls, and a lock on that keeps nobody out.
    if (still_named(descriptor_, lock_path_)) return;
    close(descriptor_);
  }
}

FileLock::~FileLock() {
  if (descriptor_ < 0) return;
  if (lseek(descriptor_, 0, SEEK_END) == 0) unlink(lock_path_.c_str());
  close(descriptor_);
}

}  // namespace trefoil
