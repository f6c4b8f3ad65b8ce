// The files that a job reads and writes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace trefoil {

/// A user is a JSON path or an option. Names that lead to one file count as one.
class FileUses {
 public:
  /// Throws an InputError if that makes two uses of a file that is written.
  void claim(const std::string& name, const std::string& user, bool writes);

  /// One of the file's users, if it has any.
  std::optional<std::string> user_of(const std::string& name) const;

  /// The used files whose names begin with `prefix`, which may include folders; each is given by the rest of its name.
  std::vector<std::string> endings_after(const std::string& prefix) const;

  /// The users that write a file.
  std::vector<std::string> writers() const;

  void forget_if(const std::function<bool(const std::string& user)>& gone);

 private:
  struct Use {
    std::string user;
    bool writes;
  };

  std::map<std::string, std::vector<Use>> uses_;  ///< By canonical name. A file that is written has one user.
};

}  // namespace trefoil
