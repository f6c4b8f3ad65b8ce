#include "report_value.hpp"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include "trefoil/error.hpp"
#include "trefoil/format.hpp"

namespace trefoil::cli {
namespace {

/// A report with the lines of an HMC's history file. The last may be incomplete, since the run may be writing it.
Json report_of_history(std::istream& file, const std::string& path) {
  Json history = Json::array();
  for (std::string line; std::getline(file, line) && !file.eof();) {
    if (!history.emplace_back(Json::parse(line, nullptr, /*allow_exceptions=*/false)).is_object()) {
      throw InputError(text("{}: line {} is no JSON object; the history is damaged", path, history.size()));
    }
  }
  return {{"tasks", Json::array({{{"type", "hmc"}, {"history", history}}})}};
}

bool starts_like_history(std::istream& file) {
  constexpr std::string_view opening = R"({"trajectory":)";
  std::string start(opening.size(), ' ');
  file.read(start.data(), std::ssize(start));
  file.clear();
  for (auto n = file.gcount(); n > 0; --n) file.unget();
  return start == opening;
}

}  // namespace

Json read_report(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(text("cannot open {}: {}", path, std::strerror(errno)));
  if (starts_like_history(file)) return report_of_history(file, path);
  Json report;
  try {
    report = Json::parse(file);
  } catch (const std::ios::failure& error) {
    throw InputError(text("cannot read {}: {}", path, error.code().message()));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // It starts with a code, as "[json.exception.parse_error.101] ".
    throw InputError(text("{}: not valid JSON: {}", path, message.substr(message.find("] ") + 2)));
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
