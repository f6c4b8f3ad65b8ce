#include "trefoil/core/job.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "trefoil/core/format.hpp"
#include "trefoil/core/json_text.hpp"

namespace trefoil {
namespace {

constexpr JsonLimits job_limits{limits::job_nesting, limits::job_keys, limits::job_values};

/// The value of an assignment to `path`.
Json assigned_value(const std::string& value, const std::string& path, std::vector<Fault>& faults) {
  // Text that opens as a list or an object is meant as one, and its author needs to hear what is wrong with it.
  if (!value.starts_with('[') && !value.starts_with('{') && !Json::accept(value)) return value;
  JsonLimits left = job_limits;
  left.nesting -= std::min<std::size_t>(left.nesting, std::ranges::count(path, '/'));
  std::vector<Fault> repeated;
  Json parsed = parse_json(value, left, &repeated);
  for (const Fault& fault : repeated) faults.push_back({path + fault.path, fault.message});
  return parsed;
}

bool is_variable(const Json::json_pointer& pointer) {
  return pointer.to_string().starts_with("/let/") || pointer.to_string().starts_with("/for/");
}

bool is_plain_text(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().find('$') == std::string::npos;
}

}  // namespace

Job Job::read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(text("cannot open {}: {}", path, std::strerror(errno)));
  if (std::filesystem::is_directory(path)) throw InputError(path + " is a folder; name a job file");
  std::string contents(limits::job_bytes + 1, '\0');
  if (file.read(contents.data(), std::ssize(contents)).bad()) {
    throw InputError(text("cannot read {}: {}", path, std::strerror(errno)));
  }
  contents.resize(file.gcount());
  try {
    Job job = parse(contents, std::filesystem::path(path).parent_path());
    job.file = path;
    return job;
  } catch (const InputError& error) {
    throw InputError(text("{}: {}", path, error.what()));
  }
}

Job Job::parse(const std::string& text, const std::string& folder) {
  if (text.size() > limits::job_bytes) {
    throw InputError(trefoil::text("it is longer than the {} bytes that a job may have; name a job file, or split it",
                                   limits::job_bytes));
  }
  Job job{nullptr, folder};
  job.document = parse_json(text, job_limits, &job.faults);
  return job;
}

void Job::set(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || !assignment.starts_with('/')) {
    faults.push_back({"", text("--set {}: expected /json/pointer=VALUE, as in /nodes/M/mu=0.02", assignment)});
    return;
  }
  const std::string path = assignment.substr(0, equals);
  try {
    const Json::json_pointer pointer(path);
    const Json::json_pointer parent = pointer.parent_pointer();
    if (!document.contains(parent) || !document.at(parent).is_structured()) {
      faults.push_back(
          {path, text("--set: the job has no object or list at {}; set that as a whole", parent.to_string())});
    } else if (document.at(parent).is_array() && !document.contains(pointer) && pointer.back() != "-") {
      faults.push_back({path, text("--set: the list has {} entries; use - to add one", document.at(parent).size())});
    } else if (is_variable(pointer) && parent.parent_pointer().empty() && !document.contains(pointer)) {
      std::vector<std::string> names;
      for (const auto& variable : document.at(parent).items()) names.push_back(variable.key());
      faults.push_back({path, text("--set: the job has no such variable; {}", suggest(pointer.back(), names))});
    } else {
      const std::string written = assignment.substr(equals + 1);
      Json value = assigned_value(written, path, faults);
      // A variable that is a text may go into a path, where 1.50 is not 1.5.
      const bool was_text = is_variable(pointer) && document.contains(pointer) && is_plain_text(document[pointer]);
      document[pointer] = was_text && value.is_number() ? Json(written) : std::move(value);
    }
  } catch (const Json::exception& error) {
    faults.push_back({path, "--set: " + json_reason(error)});
  } catch (const InputError& error) {
    faults.push_back({path, text("--set: {}", error.what())});
  }
}

void Job::assign(const std::string& pointer, const std::string& value) {
  set(pointer + "=" + value);
  for (Fault& fault : faults) {
    if (fault.message.starts_with("--set: ")) fault.message.erase(0, fault.message.find(' ') + 1);
  }
}

void Job::erase(const std::string& pointer) {
  try {
    const Json::json_pointer place(pointer);
    const Json::json_pointer parent = place.parent_pointer();
    if (document.contains(parent) && document.at(parent).is_object()) {
      document.at(parent).erase(place.back());
    } else if (document.contains(place)) {
      document.at(parent).erase(std::stoul(place.back()));
    } else {
      faults.push_back({pointer, "the job has nothing here to remove"});
    }
  } catch (const Json::exception& error) {
    faults.push_back({pointer, json_reason(error)});
  }
}

}  // namespace trefoil
