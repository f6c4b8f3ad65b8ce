#include "trefoil/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>

#include "trefoil/error.hpp"
#include "trefoil/format.hpp"

namespace trefoil {
namespace {

namespace fs = std::filesystem;

/// A device or a pipe, or what a link under /dev leads to: /dev/stdout may be a file that the shell holds open.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || (path.starts_with("/dev/") && fs::is_symlink(path, ignored)) ||
         path.starts_with("/dev/fd/");
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) : path_(path) {
  std::error_code unresolved;
  if (const fs::path target = fs::canonical(path, unresolved); !unresolved) path_ = target;  // keeps a symbolic link
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    errno = S_ISDIR(old.st_mode) ? EISDIR : ESPIPE;
    fail();
  }
  temporary_ = text("{}.{:08x}.part", path_, std::random_device()());
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
  if (exists) fchmod(descriptor_, (old.st_mode & 0777U) | S_IWUSR);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write_at(std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    bytes.remove_prefix(written);
    offset += written;
  }
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::fail() const { throw std::system_error(errno, std::generic_category(), "cannot write " + path_); }

void write_file(const std::string& path, std::string_view contents) {
  if (is_stream(path)) {
    if (!(std::ofstream(path, std::ios::app) << contents << std::flush)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + path);
    }
    return;
  }
  AtomicFile file(path);
  file.write_at(0, contents);
  file.commit();
}

void require_writable(const std::string& path) {
  try {
    if (!is_stream(path)) const AtomicFile probe(path);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

}  // namespace trefoil
