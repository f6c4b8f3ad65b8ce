#include "report_value.hpp"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <utility>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/json_text.hpp"

namespace trefoil::cli {
namespace {

/// A report with the lines of an HMC's history file. The last may be incomplete, since the run may be writing it.
Json report_of_history(std::string_view lines) {
  Json history = Json::array();
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1)) {
    Json& entry = history.emplace_back();
    try {
      entry = parse_json(lines.substr(0, end));
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the entry stays null
    }
    if (!entry.is_object()) throw InputError(text("line {} is no JSON object; the history is damaged", history.size()));
    if (const Json version = entry.value("version", Json(1)); version != 1) {
      throw InputError(
          text("line {} has the version {}; plot it with the Trefoil that wrote it", history.size(), version.dump()));
    }
  }
  return {{"tasks", Json::array({{{"type", "hmc"}, {"history", history}}})}};
}

/// It stops at a zero byte, which no JSON has, so that a field named by mistake is not read whole.
std::string text_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(text("cannot open {}: {}", path, std::strerror(errno)));
  std::string contents;
  if (std::getline(file, contents, '\0').bad())
    throw InputError(text("cannot read {}: {}", path, std::strerror(errno)));
  return file.eof() ? contents : contents + '\0';
}

}  // namespace

Json read_report(const std::string& path) {
  const std::string contents = text_of_file(path);
  Json report;
  try {
    if (contents.starts_with(R"({"trajectory":)")) return report_of_history(contents);
    report = parse_json(contents);
  } catch (const InputError& error) {
    throw InputError(text("{}: {}", path, error.what()));
  }
  for (const char* key : {"version", "backend", "tasks"}) {
    if (!report.contains(key)) {
      throw InputError(
          text("{} is not a report, as it has no \"{}\"; write one with trefoil run JOB --report FILE", path, key));
    }
  }
  if (report["version"] != 1) throw InputError("/version", "expected 1; plot it with the Trefoil that wrote it");
  return report;
}

Json read_report(const std::string& path, int cut) {
  Json report = read_report(path);
  const std::size_t tasks = ReportValue(report)["tasks"].list().size();
  for (std::size_t n = 0; n < tasks; ++n) {
    const std::size_t length = ReportValue(report["tasks"][n])["history"].list().size();
    if (length == 0) continue;
    if (std::cmp_greater_equal(cut, length)) {
      throw InputError(text("--cut {} leaves none of the {} trajectories of {}; cut fewer", cut, length, path));
    }
    Json& history = report["tasks"][n]["history"];
    history.erase(history.begin(), history.begin() + cut);
  }
  return report;
}

ReportValue ReportValue::operator[](const std::string& key) const {
  static const Json absent;
  require(value_->is_object(), "an object");
  return {value_->contains(key) ? value_->at(key) : absent, path_ + (Json::json_pointer() / key).to_string()};
}

std::vector<std::string> ReportValue::keys() const {
  require(value_->is_object(), "an object");
  std::vector<std::string> keys;
  for (const auto& item : value_->items()) keys.push_back(item.key());
  return keys;
}

std::vector<ReportValue> ReportValue::list() const {
  require(value_->is_array(), "a list");
  std::vector<ReportValue> entries;
  for (const Json& entry : *value_) entries.push_back({entry, text("{}/{}", path_, entries.size())});
  return entries;
}

double ReportValue::number() const {
  require(value_->is_number(), "a number");
  return value_->is_null() ? NAN : value_->get<double>();
}

std::string ReportValue::words() const {
  require(value_->is_string(), "a text");
  return value_->is_null() ? "" : value_->get<std::string>();
}

std::pair<double, double> ReportValue::pair(const std::string& meaning) const {
  require(value_->is_array() && value_->size() == 2, meaning);
  if (value_->is_null()) return {NAN, NAN};
  const std::vector<ReportValue> both = list();
  return {both[0].number(), both[1].number()};
}

void ReportValue::require(bool fits, const std::string& expected) const {
  if (fits || value_->is_null()) return;
  std::string found = "an object";
  if (!value_->is_object()) found = value_->is_array() ? text("a list of {}", value_->size()) : value_->dump();
  throw InputError(path_, text("expected {}, got {}", expected, found));
}

}  // namespace trefoil::cli
