#include "history.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/json_text.hpp"
#include "trefoil/file/file_lock.hpp"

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

/// A line without its end is what a killed run has left, and does not count.
bool next_line(std::istream& stream, std::string& line) { return std::getline(stream, line) && !stream.eof(); }

}  // namespace

bool history_is_empty(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  if (file) lock_open_file(fileno(file.get()), path);
  std::error_code absent;
  return std::filesystem::file_size(path, absent) == 0 || absent;
}

HistoryCut history_cut_at(const std::string& path, const Json& last) {
  HistoryCut cut{.found = last.is_null()};
  std::ifstream stream(path, std::ios::binary);
  for (std::string line; !cut.found;) {
    Json entry = next_line(stream, line) ? entry_of(line) : nullptr;
    if (!entry.is_object()) return {.found = false};
    cut.found = entry == last;
    cut.kept_bytes += line.size() + 1;
    cut.entries.push_back(std::move(entry));
  }
  using Bytes = std::istreambuf_iterator<char>;
  cut.dropped_lines = std::count(Bytes(stream), Bytes(), '\n');
  std::error_code absent;
  cut.file_bytes = std::filesystem::file_size(path, absent);
  return cut;
}

HistoryCut required_history_cut(const std::string& path, const Json& last) {
  HistoryCut cut = history_cut_at(path, last);
  if (cut.found) return cut;
  throw InputError(
      text("{} does not lead to the checkpoint's trajectory {}: it is damaged, or of another chain; "
           "move it away, and the history starts anew from there",
           path, last.at("trajectory").dump()));
}

std::string kept_history(const std::string& path, const HistoryCut& cut) {
  std::string kept(cut.kept_bytes, '\0');
  std::ifstream(path, std::ios::binary).read(kept.data(), std::ssize(kept));
  return kept;
}

bool history_is_repeated(const std::string& old_path, const std::string& new_path) {
  const auto result = [](const std::string& line) {
    Json entry = entry_of(line);
    return entry.is_object() ? Json::array({entry["trajectory"], entry["plaquette"], entry["delta_h"]}) : Json(line);
  };
  std::ifstream before(old_path, std::ios::binary);
  std::ifstream now(new_path, std::ios::binary);
  for (std::string old_line, new_line; std::getline(before, old_line);) {
    if (before.eof()) return old_line.starts_with(R"({"trajectory":)");  // A killed run has left half a line.
    if (!next_line(now, new_line) || result(old_line) != result(new_line)) return false;
  }
  return before.eof();
}

HistoryFile::HistoryFile(std::string path, Communicator& communicator)
    : path_(std::move(path)), communicator_(communicator) {
  fail_together(communicator_, [&] {
    if (communicator_.rank() != 0) return;
    file_.reset(std::fopen(path_.c_str(), "ae"));
    if (!file_) fail();
    lock_open_file(fileno(file_.get()), path_);
  });
}

void HistoryFile::rewind_to(const HistoryCut& cut) {
  fail_together(communicator_, [&] {
    if (file_ && ftruncate(fileno(file_.get()), static_cast<off_t>(cut.kept_bytes)) != 0) fail();
  });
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
