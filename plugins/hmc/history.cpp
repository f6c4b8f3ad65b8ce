#include "history.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "trefoil/error.hpp"
#include "trefoil/format.hpp"
#include "trefoil/json_text.hpp"

namespace trefoil::hmc {
namespace {

/// Null if the line is damaged.
Json entry_of(const std::string& line) {
  try {
    return parse_json(line);
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace

HistoryFile::HistoryFile(std::string path, Communicator& communicator)
    : path_(std::move(path)), communicator_(communicator) {
  fail_together(communicator_, [&] {
    if (communicator_.rank() != 0) return;
    file_.reset(std::fopen(path_.c_str(), "ae"));
    if (!file_) fail();
    // Other errors mean a file system without locks.
    if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw InputError(text("{} is in use by another run; wait for its end, or choose other file names", path_));
    }
  });
}

bool HistoryFile::empty() const {
  std::error_code unknown;
  return communicator_.gather(file_ && std::filesystem::file_size(path_, unknown) > 0 ? "lines" : "").front().empty();
}

Json HistoryFile::rewind_to(const Json& last) {
  Json entries = Json::array();
  fail_together(communicator_, [&] {
    if (!file_) return;
    std::ifstream stream(path_, std::ios::binary);
    std::size_t kept = 0;
    bool found = last.is_null();
    for (std::string line; !found && std::getline(stream, line) && !stream.eof();) {
      const Json& entry = entries.emplace_back(entry_of(line));
      if (!entry.is_object()) break;
      kept += line.size() + 1;
      found = entry == last;
    }
    if (!found) {
      throw InputError(
          text("{} does not lead to the checkpoint's trajectory {}: it is damaged, or of another chain; "
               "move it away, and the history starts anew from there",
               path_, last.at("trajectory").dump()));
    }
    if (ftruncate(fileno(file_.get()), static_cast<off_t>(kept)) != 0) fail();
  });
  return entries;
}

void HistoryFile::append(const Json& entry, bool durable) {
  fail_together(communicator_, [&] {
    if (!file_) return;
    const std::string line = entry.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
    const int descriptor = fileno(file_.get());
    const off_t before = lseek(descriptor, 0, SEEK_END);
    for (std::string_view rest = line; !rest.empty();) {
      const ssize_t written = write(descriptor, rest.data(), rest.size());
      if (written >= 0) {
        rest.remove_prefix(written);
      } else if (const int cause = errno; cause != EINTR) {
        if (ftruncate(descriptor, before) != 0) errno = cause;
        fail();
      }
    }
    if (durable && fsync(descriptor) != 0) fail();
  });
}

void HistoryFile::fail() const { throw std::system_error(errno, std::generic_category(), "cannot write " + path_); }

}  // namespace trefoil::hmc
