// Replacing a file so that a reader finds the old contents or the new, never a part.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace trefoil {

/// An empty temporary file beside `path`. It replaces `path` on `commit`, and is removed otherwise.
/// Failures throw std::system_error.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  /// `create` gets the temporary path, and returns whether it has made the file.
  AtomicFile(const std::string& path, const std::function<bool(const std::string&)>& create);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// The temporary file, for other ranks to write into.
  const std::string& temporary_path() const { return temporary_; }

  void write_at(std::size_t offset, std::string_view bytes);

  /// Flushes to the disk, renames, and removes what killed writers of the same file have left.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

/// Whether `path` has the name of such a temporary file, TARGET.1234abcd.part. A kill may leave it with whole contents.
bool is_partial_file(const std::string& path);

/// Removes the temporary files of all other writers of `path`. One that is still running then fails to commit.
void remove_partial_files(const std::string& path);

/// A device or a pipe, or what a link under /dev leads to: /dev/stdout may be a file that the shell holds open.
bool is_stream(const std::string& path);

/// Writes a whole file atomically. A stream is written directly.
void write_file(const std::string& path, std::string_view contents);

/// Throws an InputError if `write_file` could not create `path`, or would destroy what is or may be a file of a Markov
/// chain, so that a run finds out before its work.
void require_writable(const std::string& path);

}  // namespace trefoil
