// Reading a report, in which any value may be absent or null.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "trefoil/core/json.hpp"

namespace trefoil::cli {

/// Throws an InputError if the file cannot be read, or is neither a report nor the history file of an HMC.
Json read_report(const std::string& path);

/// The same without the first `cut` trajectories of each chain, of which some have to be left.
Json read_report(const std::string& path, int cut);

/// A place in a report, which must outlive it. A value of the wrong type gives an InputError with its JSON path.
class ReportValue {
 public:
  explicit ReportValue(const Json& report) : value_(&report) {}

  const Json& json() const { return *value_; }
  const std::string& path() const { return path_; }

  /// For an absent or null value, these give null, nothing, NaN or the empty text.
  ReportValue operator[](const std::string& key) const;
  std::vector<std::string> keys() const;
  std::vector<ReportValue> list() const;
  double number() const;
  std::string words() const;

  /// A list of two numbers. `meaning` names them, as in "[re, im]".
  std::pair<double, double> pair(const std::string& meaning) const;

 private:
  ReportValue(const Json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  void require(bool fits, const std::string& expected) const;

  const Json* value_;
  std::string path_;
};

}  // namespace trefoil::cli
