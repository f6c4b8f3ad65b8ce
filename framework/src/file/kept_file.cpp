#include <algorithm>
#include <filesystem>
#include <fstream>

#include "trefoil/core/format.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil {

void link_or_copy(const std::string& path, const std::string& name) {
  const std::filesystem::path target = std::filesystem::canonical(path);
  std::error_code error;
  std::filesystem::create_hard_link(target, name, error);
  if (error) std::filesystem::copy_file(target, name, error);
  if (error) throw std::system_error(error, "cannot write " + name);
}

bool same_bytes(const std::string& path, const std::string& other) {
  std::ifstream first(path, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

KeptFile::KeptFile(const std::string& path, Log& log, Repeats repeats) : log_(log), repeats_(std::move(repeats)) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return;
  path_ = std::filesystem::canonical(path);
  for (int n = 1; kept_.empty(); ++n) {
    const std::string name = n == 1 ? path_ + ".old" : text("{}.old{}", path_, n);
    const std::filesystem::file_status status = std::filesystem::symlink_status(name, absent);
    if (!std::filesystem::exists(status)) {
      link_or_copy(path_, name);
      kept_ = name;
    } else if (std::filesystem::is_regular_file(status) && std::filesystem::equivalent(path_, name, absent)) {
      kept_ = name;  // A killed run has left it.
    }
  }
}

KeptFile::~KeptFile() {
  if (kept_.empty()) return;
  try {
    if (repeats_(kept_, path_)) {
      std::filesystem::remove(kept_);
    } else {
      log_.warn(text("{} held something else, which is kept as {}", path_, kept_));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the old file stays, which loses nothing
  }
}

}  // namespace trefoil
