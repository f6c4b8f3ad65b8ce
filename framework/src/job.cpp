#include "trefoil/job.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "trefoil/format.hpp"

namespace trefoil {
namespace {

constexpr std::size_t deepest_nesting = 100;

/// Follows the parser, which would otherwise let the last of two equal keys win in silence.
class KeyWatcher {
 public:
  KeyWatcher(std::vector<Fault>& faults, Json::json_pointer root) : faults_(faults), root_(std::move(root)) {}

  bool operator()(int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (event == Event::key) {
      open_.back().child = parsed;
      if (!open_.back().keys.insert(open_.back().child).second) {
        faults_.push_back({path(), text("the key {} is repeated; keep one", parsed.dump())});
      }
    } else if (event == Event::object_end || event == Event::array_end) {
      open_.pop_back();
    } else {
      if (!open_.empty() && open_.back().is_array) open_.back().child = std::to_string(open_.back().length++);
      if (event != Event::value) open_.push_back({event == Event::array_start});
      if (open_.size() > deepest_nesting) throw InputError(text("nested more than {} deep", deepest_nesting));
    }
    return true;
  }

 private:
  struct Container {
    bool is_array;
    std::size_t length = 0;
    std::string child = {};
    std::set<std::string> keys = {};
  };

  std::string path() const {
    Json::json_pointer pointer = root_;
    for (const Container& container : open_) pointer /= container.child;
    return pointer.to_string();
  }

  std::vector<Fault>& faults_;
  Json::json_pointer root_;
  std::vector<Container> open_;
};

/// The library's message without its code, as in "[json.exception.parse_error.101] ".
std::string reason(const Json::exception& error) {
  std::string message = error.what();
  std::replace_if(
      message.begin(), message.end(), [](unsigned char byte) { return byte > '~'; },
      '?');  // It may quote half a character.
  return message.substr(message.find("] ") + 2);
}

std::string syntax_remedy(const std::string& source, std::size_t byte) {
  if (source.starts_with("\xff\xfe") || source.starts_with("\xfe\xff")) return "; save the file as UTF-8, not UTF-16";
  if (byte < 2 || byte > source.size() || (source[byte - 1] != '}' && source[byte - 1] != ']')) return "";
  const std::size_t before = source.find_last_not_of(" \t\r\n", byte - 2);
  return before != std::string::npos && source[before] == ',' ? "; remove the comma before it" : "";
}

}  // namespace

Job Job::read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(text("cannot open {}: {}", path, std::strerror(errno)));
  if (std::filesystem::is_directory(path)) throw InputError(path + " is a folder; name a job file");
  std::ostringstream contents;
  contents << file.rdbuf();
  try {
    Job job = parse(contents.str(), std::filesystem::path(path).parent_path());
    job.file = path;
    return job;
  } catch (const InputError& error) {
    throw InputError(text("{}: {}", path, error.what()));
  }
}

Job Job::parse(const std::string& text, const std::string& folder) {
  Job job{nullptr, folder};
  try {
    job.document = Json::parse(text, KeyWatcher(job.faults, Json::json_pointer()), true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    throw InputError("not valid JSON: " + reason(error) + syntax_remedy(text, error.byte));
  } catch (const Json::exception& error) {
    throw InputError("not valid JSON: " + reason(error));
  }
  return job;
}

void Job::set(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || !assignment.starts_with('/')) {
    faults.push_back({"", text("--set {}: expected /json/pointer=VALUE, as in /nodes/M/mu=0.02", assignment)});
    return;
  }
  const std::string path = assignment.substr(0, equals);
  const std::string value = assignment.substr(equals + 1);
  try {
    const Json::json_pointer pointer(path);
    const Json::json_pointer parent = pointer.parent_pointer();
    if (!document.contains(parent) || !document.at(parent).is_structured()) {
      faults.push_back(
          {path, text("--set: the job has no object or list at {}; set that as a whole", parent.to_string())});
    } else if (document.at(parent).is_array() && !document.contains(pointer) && pointer.back() != "-") {
      faults.push_back({path, text("--set: the list has {} entries; use - to add one", document.at(parent).size())});
    } else {
      document[pointer] = Json::accept(value) ? Json::parse(value, KeyWatcher(faults, pointer)) : Json(value);
    }
  } catch (const Json::exception& error) {
    faults.push_back({path, "--set: " + reason(error)});
  }
}

}  // namespace trefoil
