// trefoil summary: what a physicist asks of a chain before trusting it.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>

#include "autocorrelation.hpp"
#include "commands.hpp"
#include "escape.hpp"
#include "report_value.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {
namespace {

/// Series by name, in the order in which they first appear.
class Observables {
 public:
  void add(const std::string& name, double value) {
    if (!std::isnan(value)) series_[name].push_back(value);
  }

  /// Each number that a measurement reports, as "pcac 0 mass" for the job's first. A history of release 0.1 does not
  /// say which measurement it is, so there only the type and the order among those that were due tell them apart.
  void add_measurements(const ReportValue& entry) {
    std::map<std::string, int> seen;
    for (const ReportValue& measurement : entry["measurements"].list()) {
      const std::string type = measurement["type"].words();
      const double index = measurement["index"].number();
      const std::string name = std::isnan(index)
                                   ? text("{} {} of {}", type, ++seen[type], entry["measurements"].list().size())
                                   : text("{} {}", type, index);
      const ReportValue axes = measurement["axes"];
      for (const std::string& key : measurement.keys()) {
        const ReportValue value = measurement[key];
        if (key != "seconds" && value.json().is_number_float()) add(text("{} {}", name, key), value.number());
        if (!axes.json().is_object() || axes[key].json() != Json::array({"complex"})) continue;
        const auto [real, imaginary] = value.pair("[re, im]");
        add(text("{} {} re", name, key), real);
        add(text("{} {} im", name, key), imaginary);
      }
      if (type != "flow" || measurement["charge"].list().empty()) continue;
      const double charge = measurement["charge"].list().back().number();
      add(name + " charge", charge);
      add(name + " charge^2", charge * charge);
    }
  }

  Json means() const {
    Json found = Json::object();
    for (const auto& [name, values] : series_.items()) {
      const Mean mean = mean_of(values.get<std::vector<double>>());
      found[name] = {{"mean", mean.value},
                     {"error", mean.error},
                     {"tau_int", mean.tau},
                     {"samples", values.size()},
                     {"reliable", mean.reliable}};
    }
    return found;
  }

 private:
  Json series_ = Json::object();
};

Json summary_of(const std::vector<ReportValue>& history) {
  Observables observables;
  std::map<std::string, Observables> terms;
  double squares = 0;
  for (const ReportValue& entry : history) {
    const double delta_h = entry["delta_h"].number();
    squares += delta_h * delta_h;
    if (entry["forced"].json() != true) observables.add("acceptance", entry["accepted"].json() == true ? 1 : 0);
    observables.add("exp(-delta H)", std::exp(-delta_h));
    observables.add("delta H", delta_h);
    observables.add("plaquette", entry["plaquette"].number());
    observables.add("seconds", entry["seconds"].number());
    observables.add("reversibility of links", entry["reversibility"]["links"].number());
    observables.add_measurements(entry);
    for (const std::string& term : entry["terms"].keys()) {
      for (const char* key : {"seconds", "iterations", "force_rms"})
        terms[term].add(key, entry["terms"][term][key].number());
    }
  }
  Json summary = {{"first", history.front()["trajectory"].json()},
                  {"last", history.back()["trajectory"].json()},
                  {"rms_delta_h", std::sqrt(squares / static_cast<double>(history.size()))},
                  {"means", observables.means()},
                  {"terms", Json::object()}};
  for (const auto& [name, term] : terms) {
    const Json means = term.means();
    for (const auto& [key, figures] : means.items()) summary["terms"][name][key] = figures["mean"];
  }
  return summary;
}

void print_summary(const ReportValue& summary) {
  std::size_t width = 24;
  for (const std::string& name : summary["means"].keys()) width = std::max(width, printable(name).size());
  std::cout << text("trajectories {} to {}; rms delta H {:.3g}\n\n{:<{}}{:>16}{:>10}{:>9}\n", summary["first"].number(),
                    summary["last"].number(), summary["rms_delta_h"].number(), "", width, "mean", "error", "tau_int");
  for (const std::string& name : summary["means"].keys()) {
    const ReportValue mean = summary["means"][name];
    std::cout << text("{:<{}}{:>16.9g}{:>10.2g}{:>9.2f}{}\n", printable(name), width, mean["mean"].number(),
                      mean["error"].number(), mean["tau_int"].number(),
                      mean["reliable"].json() == true ? "" : "  too few samples to trust the error");
  }
  std::cout << text("\n{:<24}{:>10}{:>7}{:>12}{:>11}\n", "per trajectory", "seconds", "share", "iterations",
                    "rms force");
  const double whole = summary["means"]["seconds"]["mean"].number();
  for (const std::string& name : summary["terms"].keys()) {
    const ReportValue term = summary["terms"][name];
    const double force = term["force_rms"].number();
    std::cout << text("{:<24}{:>10.3g}{:>6.0f}%{:>12.0f}{:>11}\n", printable(name), term["seconds"].number(),
                      100 * term["seconds"].number() / whole, term["iterations"].number(),
                      std::isnan(force) ? "" : text("{:.3g}", force));
  }
}

}  // namespace

void summary_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const Json report = read_report(options.subject, options.cut);
  Json chains = Json::array();
  for (const ReportValue& task : ReportValue(report)["tasks"].list()) {
    if (const std::vector<ReportValue> history = task["history"].list(); !history.empty()) {
      chains.push_back(summary_of(history));
    }
  }
  if (chains.empty()) throw InputError(options.subject + " holds no trajectory; name the history file of an hmc task");
  if (!options.report.empty()) {
    std::error_code absent;
    if (std::filesystem::equivalent(options.subject, options.report, absent)) {
      throw InputError(text("--report {} would overwrite the input; choose another name", options.report));
    }
    require_writable(options.report);
    write_file(options.report, Json{{"version", 1}, {"chains", chains}}.dump(2) + '\n');
  }
  for (const Json& chain : chains) print_summary(ReportValue(chain));
}

}  // namespace trefoil::cli
