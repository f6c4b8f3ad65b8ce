// Telling the files of a Markov chain from others, and keeping a file that might be one.
#pragma once

#include <functional>
#include <string>

#include "trefoil/core/log.hpp"

namespace trefoil {

/// What a file states of itself, as far as it can be read.
struct FileIdentity {
  enum class Kind {
    other,          ///< Also a file that is absent.
    plain_field,    ///< Links that Trefoil saved outside a chain.
    unknown_field,  ///< Links that do not say whether a chain saved them.
    configuration,
    checkpoint,
    history
  };

  Kind kind = Kind::other;
  std::string chain = {};  ///< Empty if the file states none.

  bool belongs_to_chain() const { return kind >= Kind::configuration; }

  /// "the history of the chain 1a2b3c4d5e6f7a8b", for a file that belongs to a chain.
  std::string description() const;
};

/// Reads only headers, and accepts any bytes. Not collective.
FileIdentity identify_file(const std::string& path);

/// Whether the file holds links, and does not say where they come from, as with another code's.
bool may_be_configuration(const std::string& path);

/// Throws an InputError if the file is the configuration, the history or the checkpoint of a chain.
void require_no_chain_file(const std::string& path);

/// "conf.0004"
std::string numbered_name(const std::string& stem, int trajectory);

/// Makes `name` a hard link to the file, or a copy where that is not possible. Throws std::system_error.
void link_or_copy(const std::string& path, const std::string& name);

bool same_bytes(const std::string& path, const std::string& other);

/// Guards a file while a rename replaces it. The old file gets the second name FILE.old, or FILE.old2 and so on.
/// At the end that name is removed if the new file has all that the old one had, and otherwise stays with a warning.
class KeptFile {
 public:
  using Repeats = std::function<bool(const std::string& old_path, const std::string& new_path)>;

  /// Does nothing if there is no such file. Throws std::system_error. Not collective.
  KeptFile(const std::string& path, Log& log, Repeats repeats = same_bytes);
  KeptFile(const KeptFile&) = delete;
  KeptFile& operator=(const KeptFile&) = delete;
  ~KeptFile();

 private:
  std::string path_;
  std::string kept_;  ///< Empty if there was no file.
  Log& log_;
  Repeats repeats_;
};

}  // namespace trefoil
