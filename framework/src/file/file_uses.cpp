#include "trefoil/file/file_uses.hpp"

#include <filesystem>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

std::string canonical_name(const std::string& name) {
  std::error_code unresolved;
  const std::string canonical = std::filesystem::weakly_canonical(std::filesystem::absolute(name), unresolved);
  return unresolved ? name : canonical;
}

}  // namespace

void FileUses::claim(const std::string& name, const std::string& user, bool writes) {
  std::vector<Use>& uses = uses_[canonical_name(name)];
  for (const Use& other : uses) {
    if (other.user == user) continue;
    if (writes) {
      throw InputError(text("writing {} would overwrite what is used as {}; choose another name", name, other.user));
    }
    if (other.writes) {
      throw InputError(
          text("{} is written by {}, and files are read before the first task; split the job", name, other.user));
    }
  }
  uses.push_back({user, writes});
}

std::optional<std::string> FileUses::user_of(const std::string& name) const {
  const auto found = uses_.find(canonical_name(name));
  if (found == uses_.end() || found->second.empty()) return std::nullopt;
  return found->second.front().user;
}

std::vector<std::string> FileUses::endings_after(const std::string& prefix) const {
  const std::filesystem::path stated = prefix;
  const std::string start = std::filesystem::path(canonical_name(stated.parent_path() / ".")) / stated.filename();
  std::vector<std::string> endings;
  for (auto use = uses_.lower_bound(start); use != uses_.end() && use->first.starts_with(start); ++use) {
    if (!use->second.empty()) endings.push_back(use->first.substr(start.size()));
  }
  return endings;
}

std::vector<std::string> FileUses::writers() const {
  std::vector<std::string> users;
  for (const auto& [name, uses] : uses_) {
    if (!uses.empty() && uses.front().writes) users.push_back(uses.front().user);
  }
  return users;
}

void FileUses::forget_if(const std::function<bool(const std::string&)>& gone) {
  for (auto& [name, uses] : uses_) std::erase_if(uses, [&](const Use& use) { return gone(use.user); });
}

}  // namespace trefoil
