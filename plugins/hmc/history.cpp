#include "history.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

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

/// The length in bytes of the lines up to and including `last`, if there is such a line. `entries` gets them.
std::optional<std::size_t> read_up_to(const std::string& path, const Json& last, Json* entries = nullptr) {
  if (last.is_null()) return 0;
  std::ifstream stream(path, std::ios::binary);
  std::size_t bytes = 0;
  for (std::string line; next_line(stream, line);) {
    const Json entry = entry_of(line);
    if (!entry.is_object()) break;
    if (entries != nullptr) entries->push_back(entry);
    bytes += line.size() + 1;
    if (entry == last) return bytes;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_history(const std::string& path, const Json& last) {
  throw InputError(
      text("{} does not lead to the checkpoint's trajectory {}: it is damaged, or of another chain; "
           "move it away, and the history starts anew from there",
           path, last.at("trajectory").dump()));
}

}  // namespace

bool history_is_empty(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  if (file) lock_open_file(fileno(file.get()), path);
  std::error_code absent;
  return std::filesystem::file_size(path, absent) == 0 || absent;
}

bool history_leads_to(const std::string& path, const Json& last) { return read_up_to(path, last).has_value(); }

void require_history_leads_to(const std::string& path, const Json& last) {
  if (!history_leads_to(path, last)) refuse_history(path, last);
}

HistoryCut history_cut_at(const std::string& path, const Json& last) {
  using Bytes = std::istreambuf_iterator<char>;
  std::string kept(read_up_to(path, last).value_or(0), '\0');
  std::ifstream stream(path, std::ios::binary);
  stream.read(kept.data(), std::ssize(kept));
  return {std::move(kept), std::count(Bytes(stream), Bytes(), '\n')};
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

Json HistoryFile::rewind_to(const Json& last) {
  Json entries = Json::array();
  fail_together(communicator_, [&] {
    if (!file_) return;
    const std::optional<std::size_t> kept = read_up_to(path_, last, &entries);
    if (!kept) refuse_history(path_, last);
    if (ftruncate(fileno(file_.get()), static_cast<off_t>(*kept)) != 0) fail();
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
