// Counts the calls that change a file in the working folder, and spoils one of them:
//
//   TREFOIL_TEST_KILL_AT=N   call N does half its work, and the process gets SIGKILL
//   TREFOIL_TEST_FULL_AT=N   call N does half its work, and all later ones find the disk full
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

namespace {

namespace fs = std::filesystem;

bool is_watched(const fs::path& file) {
  std::error_code error;
  return fs::canonical(file, error).parent_path() == fs::current_path();
}

bool is_watched(int descriptor) { return is_watched("/proc/self/fd/" + std::to_string(descriptor)); }

long setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : -1;
}

/// `work(bytes)` is the real call. One without bytes has no half, and is left undone.
ssize_t spoil(bool watched, std::size_t bytes, const std::function<ssize_t(std::size_t)>& work) {
  static long calls = 0;
  if (!watched) return work(bytes);
  const long kill_at = setting("TREFOIL_TEST_KILL_AT");
  const long full_at = setting("TREFOIL_TEST_FULL_AT");
  if (++calls == kill_at) {
    if (bytes > 1) work(bytes / 2);
    static_cast<void>(raise(SIGKILL));
  }
  if (full_at < 0 || calls < full_at) return work(bytes);
  if (calls == full_at && bytes > 1) return work(bytes / 2);
  errno = ENOSPC;
  return -1;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

ssize_t write(int descriptor, const void* data, std::size_t bytes) {
  return spoil(is_watched(descriptor), bytes,
               [&](std::size_t part) { return real<decltype(write)>("write")(descriptor, data, part); });
}

ssize_t pwrite(int descriptor, const void* data, std::size_t bytes, off_t offset) {
  return spoil(is_watched(descriptor), bytes,
               [&](std::size_t part) { return real<decltype(pwrite)>("pwrite")(descriptor, data, part, offset); });
}

ssize_t writev(int descriptor, const iovec* pieces, int count) {
  return spoil(is_watched(descriptor), 0,
               [&](std::size_t /*part*/) { return real<decltype(writev)>("writev")(descriptor, pieces, count); });
}

/// Only a power cut would notice that it flushes nothing.
int fsync(int descriptor) {
  return static_cast<int>(spoil(is_watched(descriptor), 0, [](std::size_t /*part*/) { return 0; }));
}

int rename(const char* from, const char* to) noexcept {
  const auto work = [&](std::size_t /*part*/) { return real<decltype(rename)>("rename")(from, to); };
  return static_cast<int>(spoil(is_watched(from), 0, work));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
