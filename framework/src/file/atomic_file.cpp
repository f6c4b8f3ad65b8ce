#include "trefoil/file/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil {
namespace {

namespace fs = std::filesystem;

/// The temporary files that a folder held when it was listed.
struct Leftovers {
  Leftovers() = default;

  explicit Leftovers(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); entry != fs::end(entry); entry.increment(error)) {
      if (is_partial_file(entry->path())) by_target.emplace(entry->path().stem().stem(), entry->path());
      ++entries;
    }
  }

  void remove_those_of(const fs::path& target) {
    const auto [first, end] = by_target.equal_range(target.filename());
    for (auto leftover = first; leftover != end; ++leftover) unlink(leftover->second.c_str());
    by_target.erase(first, end);
  }

  std::multimap<fs::path, fs::path> by_target;
  std::int64_t entries = 0;
};

fs::path resolved(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path), ignored);
}

/// A listing serves as many calls as it has entries, so that a write costs the same in a folder of any size.
void remove_known_leftovers(const fs::path& target) {
  thread_local std::map<fs::path, Leftovers> folders;
  Leftovers& known = folders[target.parent_path()];
  if (--known.entries < 0) known = Leftovers(target.parent_path());
  known.remove_those_of(target);
}

/// Makes a rename outlast a power cut, on the file systems that can.
void flush_folder_of(const fs::path& file) {
  const int folder = open((file.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

bool is_partial_file(const std::string& path) {
  const fs::path name = path;
  const std::string tag = name.stem().extension();
  return name.extension() == ".part" && tag.size() == std::string_view(".1234abcd").size() &&
         tag.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

void remove_partial_files(const std::string& path) {
  const fs::path target = resolved(path);
  Leftovers(target.parent_path()).remove_those_of(target);
}

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || (path.starts_with("/dev/") && fs::is_symlink(path, ignored)) ||
         path.starts_with("/dev/fd/");
}

AtomicFile::AtomicFile(const std::string& path) : AtomicFile(path, [](const std::string&) { return false; }) {}

AtomicFile::AtomicFile(const std::string& path, const std::function<bool(const std::string&)>& create) : path_(path) {
  std::error_code unresolved;
  if (const fs::path target = fs::canonical(path, unresolved); !unresolved) path_ = target;  // keeps a symbolic link
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    errno = S_ISDIR(old.st_mode) ? EISDIR : ESPIPE;
    fail();
  }
  temporary_ = text("{}.{:08x}.part", path_, std::random_device()());
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CLOEXEC | (create(temporary_) ? 0 : O_CREAT | O_EXCL), 0666);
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
  if (fsync(descriptor_) != 0) fail();
  if (rename(temporary_.c_str(), path_.c_str()) != 0) {
    if (errno != ENOENT) fail();
    throw std::system_error(errno, std::generic_category(),
                            text("cannot write {}, which another run may have written meanwhile", path_));
  }
  temporary_.clear();
  flush_folder_of(path_);
  remove_known_leftovers(resolved(path_));
}

void AtomicFile::fail() const { throw std::system_error(errno, std::generic_category(), "cannot write " + path_); }

void write_file(const std::string& path, std::string_view contents) {
  if (is_stream(path)) {
    if (!(std::ofstream(path, std::ios::app) << contents << std::flush)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + path);
    }
    return;
  }
  remove_known_leftovers(resolved(path));  // First, since a kill just after the rename would leave them for good.
  AtomicFile file(path);
  file.write_at(0, contents);
  file.commit();
}

void require_writable(const std::string& path) {
  if (is_stream(path)) return;
  require_no_chain_file(path);
  if (may_be_configuration(path)) {
    throw InputError(text(
        "writing {} would destroy what may be a chain's configuration; choose another name, or move it away", path));
  }
  try {
    const AtomicFile probe(path);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

}  // namespace trefoil
