// What is drawn of a report.
#pragma once

#include <string>
#include <vector>

#include "chart.hpp"
#include "report_value.hpp"

namespace trefoil::cli {

/// A summary, convergence, the spectra and correlators in the order of their tasks, and the times. Keys decide and
/// types do not, so a third party's node or task is drawn if it reports the same keys. `bin` is that of the
/// jackknife over the measurements of a chain.
std::vector<Panel> draw_report(const std::string& title, const ReportValue& report, std::size_t bin);

struct NamedReport {
  std::string name;
  Json report;
};

/// The correlators, chains and times of several reports, with a colour for each.
std::vector<Panel> draw_comparison(const std::vector<NamedReport>& reports);

}  // namespace trefoil::cli
