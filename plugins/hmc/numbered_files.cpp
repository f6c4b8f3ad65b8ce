#include "numbered_files.hpp"

#include <charconv>
#include <filesystem>
#include <set>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::hmc {
namespace {

/// The numbers N for which the file STEM.N exists, or is used by the job.
std::set<int> taken_numbers(const std::filesystem::path& stem, const FileUses& uses) {
  std::vector<std::string> endings = uses.endings_after(stem.string() + '.');
  const std::string prefix = stem.filename().string() + '.';
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(stem.parent_path() / ".", unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix)) endings.push_back(name.substr(prefix.size()));
  }
  std::set<int> numbers;
  for (const std::string& ending : endings) {
    int number = 0;
    std::from_chars(ending.data(), ending.data() + ending.size(), number);
    if (numbered_name("", number) == '.' + ending) numbers.insert(number);
  }
  return numbers;
}

/// Empty if the run may write the file.
std::string obstacle_at(const std::string& path, const Stretch& stretch, const FileUses& uses) {
  using Kind = FileIdentity::Kind;
  if (const auto user = uses.user_of(path)) return "what is used as " + *user;
  if (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path)) return "a folder or a device";
  const FileIdentity identity = identify_file(path);
  if (identity.kind == Kind::configuration && identity.chain == stretch.chain) return "";
  if (identity.belongs_to_chain()) return identity.description();
  return identity.kind == Kind::unknown_field && stretch.begins_chain ? "a gauge field of some other run" : "";
}

}  // namespace

void NumberedFiles::require_free(const Stretch& stretch, const FileUses& uses) const {
  const std::set<int> taken = taken_numbers(stem, uses);
  for (const int number : taken) {
    if (number < stretch.first || number > stretch.last || number % every != 0) continue;
    const std::string path = numbered_name(stem, number);
    const std::string obstacle = obstacle_at(path, stretch, uses);
    if (obstacle.empty()) continue;
    throw InputError(key, text("writing {} would destroy {}; choose another `path`, or start a new chain with a "
                               "`first_trajectory` beyond {}",
                               path, obstacle, *taken.rbegin()));
  }
}

}  // namespace trefoil::hmc
