// Keeping a second run away from the files of a first.
#pragma once

#include <memory>
#include <string>

namespace trefoil {

/// Reserves the name of a file, which need not exist and may be replaced meanwhile. The lock is on the empty file
/// .NAME.lock beside it, and ends with its process. On a file system without locks it reserves nothing.
class FileLock {
 public:
  /// Throws an InputError if another FileLock has the name. Not collective.
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::string lock_path_;
  int descriptor_ = -1;
};

/// Throws an InputError that names `path` if another run has the lock of this open file, and otherwise takes it.
void lock_open_file(int descriptor, const std::string& path);

/// An ability of a Task whose files no second run may use. A program that holds the reservations for a whole job keeps
/// a second run out, whichever task the first has reached.
class Exclusive {
 public:
  /// The files are reserved while any result lives. Throws an InputError if another run has them. Collective.
  virtual std::shared_ptr<const void> reserve() = 0;

 protected:
  ~Exclusive() = default;
};

}  // namespace trefoil
