// What is drawn of one task that has run on several configurations: effective masses, t^2 E, and histories.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "chart.hpp"
#include "jackknife.hpp"
#include "report_value.hpp"

namespace trefoil::cli {

/// It keeps only what it draws, so the reports can be read one at a time.
class Ensemble {
 public:
  /// `label` names the task, and `counter` what tells the configurations apart, as in "trajectory".
  Ensemble(std::string label, std::string counter) : label_(std::move(label)), counter_(std::move(counter)) {}

  /// Takes the task's results on the configuration that has the number `position`.
  void add(double position, const ReportValue& task);

  /// Errors come from a jackknife over bins of `bin` configurations.
  void draw(std::vector<Panel>& panels, std::size_t bin) const;

 private:
  /// C(t) on each configuration.
  struct Channel {
    std::string label;
    std::vector<Series> real = {};
    std::vector<Series> imaginary = {};
  };

  struct Correlators {
    std::vector<Channel> channels;
    std::size_t all = 0;  ///< With those that are not drawn.
  };

  void add_correlators(const std::string& key, const ReportValue& task);
  void add_flow(double position, const ReportValue& task);
  std::string title(const std::string& subject) const;

  std::optional<std::size_t>
      last_distance_;  ///< With open boundaries: the last t that lies within them in all reports.

  std::string label_;
  std::string counter_;
  std::size_t count_ = 0;
  std::map<std::string, Correlators> correlators_;  ///< By their key.
  Series flow_times_;                               ///< Of the first configuration.
  std::vector<Series> scaled_energies_;
  std::vector<Chart::Point> charges_;
  std::vector<Chart::Point> plaquettes_;
};

}  // namespace trefoil::cli
