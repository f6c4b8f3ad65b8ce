#include "report_panels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>

#include "ensemble_panels.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

using Points = std::vector<Chart::Point>;

std::string with_type(const std::string& path, const std::string& type) {
  return type.empty() ? path : text("{} ({})", path, type);
}

std::string task_label(const ReportValue& task) { return with_type(task.path(), task["type"].words()); }

/// A node's type is in the job, at the path that the node reports under.
std::string node_label(const ReportValue& report, const std::string& path) {
  try {
    return with_type(path, report["job"].json().at(Json::json_pointer(path)).at("type"));
  } catch (const Json::exception&) {
    return path;
  }
}

Points numbered(const ReportValue& values) {
  Points points;
  for (const ReportValue& value : values.list()) points.push_back({static_cast<double>(points.size()), value.number()});
  return points;
}

/// Logarithmic for positive values whose largest is more than `ratio` times their smallest.
Scale scale_for(const Points& points, double ratio) {
  double low = INFINITY;
  double high = 0;
  for (const Chart::Point& point : points) {
    low = std::fmin(low, point.y);
    high = std::fmax(high, point.y);
  }
  return low > 0 && high > ratio * low ? Scale::logarithmic : Scale::linear;
}

Panel summary_panel(const std::string& title, const ReportValue& report) {
  std::string machine = "Backend " + with_type(report["backend"].words(), report["device"].words());
  if (const double ranks = report["ranks"].number(); ranks > 0) {
    machine += text(", {} rank{}", ranks, ranks == 1 ? "" : "s");
  }
  std::vector<std::string> paragraphs;
  if (!report["backend"].words().empty()) paragraphs.push_back(machine);
  for (const ReportValue& task : report["tasks"].list()) {
    const std::string failure = task["failure"].words();
    if (!failure.empty()) paragraphs.push_back(text("{} failed: {}", task_label(task), failure));
    if (const std::vector<ReportValue> history = task["history"].list(); !history.empty()) {
      const auto accepted = [](const ReportValue& entry) { return entry["accepted"].json() == true; };
      paragraphs.push_back(text("{} accepted {} of {} trajectories", task_label(task),
                                std::ranges::count_if(history, accepted), history.size()));
    }
  }
  return draw_notes(title, paragraphs);
}

void add_convergence(std::vector<Panel>& panels, const ReportValue& report) {
  Chart chart{"Convergence", {"iteration", Scale::integer}, {"relative residual", Scale::logarithmic}, {}, true};
  for (const std::string& path : report["nodes"].keys()) {
    Points history;
    for (const ReportValue& entry : report["nodes"][path]["residual_history"].list()) {
      const auto [iteration, residual] = entry.pair("[iteration, residual]");
      history.push_back({iteration, residual});
    }
    if (!history.empty()) chart.series.push_back({node_label(report, path), history});
    if (chart.series.size() == chart_colours.size()) {
      panels.push_back(draw_chart(chart));
      chart.series.clear();
    }
  }
  if (!chart.series.empty()) panels.push_back(draw_chart(chart));
}

void add_spectrum(std::vector<Panel>& panels, const ReportValue& task) {
  const std::string title = "Spectrum of " + task_label(task);
  const std::vector<ReportValue> values = task["eigenvalues"].list();
  if (std::ranges::any_of(values, [](const ReportValue& value) { return value.json().is_array(); })) {
    Points plane;
    for (const ReportValue& value : values) {
      const auto [re, im] = value.json().is_array() ? value.pair("[re, im]") : std::pair{value.number(), 0.0};
      plane.push_back({re, im});
    }
    panels.push_back(draw_chart({title, {"Re λ", Scale::linear}, {"Im λ", Scale::linear}, {{"", plane}}}));
  } else if (!values.empty()) {
    const Points real = numbered(task["eigenvalues"]);
    panels.push_back(draw_chart({title, {"index", Scale::integer}, {"λ", scale_for(real, 100)}, {{"", real}}}));
  }
  if (const Points residuals = numbered(task["residuals"]); !values.empty() && !residuals.empty()) {
    panels.push_back(draw_chart({"Residuals of " + task_label(task),
                                 {"index", Scale::integer},
                                 {"residual", Scale::logarithmic},
                                 {{"", residuals}}}));
  }
}

void add_correlator(std::vector<Panel>& panels, const ReportValue& task) {
  const Points points = numbered(task["correlator"]);
  if (points.empty()) return;
  panels.push_back(draw_chart({"Correlator of " + task_label(task),
                               {"t", Scale::integer},
                               {"C(t)", scale_for(points, 10)},
                               {{"", points}},
                               true}));
}

/// One value of each trajectory that has it.
template <class Value>
Points by_trajectory(const ReportValue& task, const Value& value) {
  Points points;
  for (const ReportValue& entry : task["history"].list()) {
    const ReportValue found = value(entry);
    if (!found.json().is_null()) points.push_back({entry["trajectory"].number(), found.number()});
  }
  return points;
}

/// Of the first `pcac` measurement that the history has.
Points pcac_masses(const ReportValue& task) {
  std::optional<Json> index;
  return by_trajectory(task, [&](const ReportValue& entry) {
    for (const ReportValue& measurement : entry["measurements"].list()) {
      if (measurement["type"].words() != "pcac") continue;
      if (!index) index = measurement["index"].json();
      if (*index == measurement["index"].json()) return measurement["mass"];
    }
    return entry["mass"];
  });
}

void add_chain(std::vector<Panel>& panels, const ReportValue& task) {
  const std::vector<ReportValue> history = task["history"].list();
  if (history.empty()) return;
  const auto add = [&](const std::string& title, const Chart::Dimension& y, std::vector<Chart::Series> series) {
    std::erase_if(series, [](const Chart::Series& one) { return one.points.empty(); });
    for (std::size_t first = 0; first < series.size(); first += chart_colours.size()) {
      const auto some = std::span(series).subspan(first, std::min(chart_colours.size(), series.size() - first));
      panels.push_back(draw_chart(
          {title + " of " + task_label(task), {"trajectory", Scale::integer}, y, {some.begin(), some.end()}, true}));
    }
  };
  const auto whole = [&](const std::string& key) {
    return std::vector<Chart::Series>{{"", by_trajectory(task, [&](const ReportValue& entry) { return entry[key]; })}};
  };
  const auto by_term = [&](const std::string& key) {
    std::vector<Chart::Series> series;
    for (const std::string& term : history.back()["terms"].keys()) {
      series.push_back(
          {term, by_trajectory(task, [&](const ReportValue& entry) { return entry["terms"][term][key]; })});
    }
    return series;
  };
  add("Plaquette", {"plaquette", Scale::linear}, whole("plaquette"));
  add("Energy violation", {"ΔH", Scale::linear}, whole("delta_h"));
  add("PCAC mass", {"mass", Scale::linear}, {{"", pcac_masses(task)}});
  add("Largest forces", {"force", Scale::logarithmic}, by_term("force_max"));
  add("Iterations", {"iterations", Scale::linear}, by_term("iterations"));
  add("Time per term", {"seconds", Scale::logarithmic}, by_term("seconds"));
}

/// The flows and hadrons of a task, or of the measurements along its chain. Panels above show its other results.
void add_measurements(std::vector<Panel>& panels, const ReportValue& task, std::size_t bin) {
  std::map<std::string, Ensemble> ensembles;
  const auto add = [&](const std::string& label, double position, const ReportValue& results) {
    if (!results["axes"].json().is_object() && !results["times"].json().is_array()) return;
    if (results["correlator"].json().is_array() || results["pp"].json().is_array()) return;
    ensembles.try_emplace(label, label, "trajectory").first->second.add(position, results);
  };
  add(task_label(task), 0, task);
  for (const ReportValue& entry : task["history"].list()) {
    for (const ReportValue& results : entry["measurements"].list()) {
      add(with_type("measurement " + results["index"].json().dump(), results["type"].words()),
          entry["trajectory"].number(), results);
    }
  }
  for (const auto& [label, ensemble] : ensembles) ensemble.draw(panels, bin);
}

void add_times(std::vector<Panel>& panels, const ReportValue& report) {
  enum Group : std::size_t { of_run, of_node };
  std::vector<Bar> bars;
  const auto add = [&](const std::string& label, const ReportValue& time, const std::string& counts, Group group) {
    const double seconds = time.number();
    if (seconds < 0) throw InputError(time.path(), text("expected a time of at least 0, got {}", seconds));
    if (drawable(seconds, Scale::linear)) bars.push_back({label, text("{:.4g} s{}", seconds, counts), seconds, group});
  };
  add("loading", report["load_seconds"], "", of_run);
  for (const ReportValue& task : report["tasks"].list()) add(task_label(task), task["seconds"], "", of_run);
  for (const std::string& path : report["nodes"].keys()) {
    const ReportValue node = report["nodes"][path];
    std::string counts;
    for (const auto& [key, noun] : {std::pair{"solves", "solve"},
                                    {"iterations", "iteration"},
                                    {"operator_applications", "operator application"}}) {
      const double count = node[key].number();
      if (!std::isnan(count)) counts += text(", {:.15g} {}{}", count, noun, count == 1 ? "" : "s");
    }
    add(node_label(report, path), node["seconds"], counts, of_node);
    add(node_label(report, path) + ", setup", node["setup_seconds"], "", of_node);
  }
  std::ranges::stable_sort(
      bars, [](const Bar& a, const Bar& b) { return a.group != b.group ? a.group < b.group : a.value > b.value; });
  if (bars.empty()) return;
  panels.push_back(draw_bars("Time", "seconds", bars, {"loading and tasks", "nodes, each with those nested in it"}));
}

}  // namespace

std::vector<Panel> draw_report(const std::string& title, const ReportValue& report, std::size_t bin) {
  std::vector<Panel> panels{summary_panel(title, report)};
  add_convergence(panels, report);
  for (const ReportValue& task : report["tasks"].list()) {
    add_spectrum(panels, task);
    add_correlator(panels, task);
    add_chain(panels, task);
    add_measurements(panels, task, bin);
  }
  add_times(panels, report);
  return panels;
}

std::vector<Panel> draw_comparison(const std::vector<NamedReport>& reports) {
  if (reports.size() > chart_colours.size()) {
    throw InputError(
        text("{} reports are too many to tell apart; compare at most {}", reports.size(), chart_colours.size()));
  }
  std::vector<std::string> names;
  std::vector<Bar> bars;
  for (const auto& [name, report] : reports) {
    for (const ReportValue& task : ReportValue(report)["tasks"].list()) {
      const double seconds = task["seconds"].number();
      if (seconds >= 0 && drawable(seconds, Scale::linear)) {
        bars.push_back({task_label(task), text("{:.4g} s", seconds), seconds, names.size()});
      }
    }
    names.push_back(name);
  }
  std::vector<Panel> panels{draw_notes("Trefoil reports compared", names)};

  // A report's series is that of its last task that has one.
  const auto add = [&](const char* title, const char* x, const char* y,
                       const std::function<Points(const ReportValue&)>& of) {
    Chart chart{title, {x, Scale::integer}, {y, Scale::linear}, {}, true};
    Points all;
    for (const auto& [name, report] : reports) {
      Points& last = chart.series.emplace_back(Chart::Series{name, {}}).points;
      for (const ReportValue& task : ReportValue(report)["tasks"].list()) {
        if (Points points = of(task); !points.empty()) last = std::move(points);
      }
      all.insert(all.end(), last.begin(), last.end());
    }
    chart.y.scale = scale_for(all, 100);
    if (!all.empty()) panels.push_back(draw_chart(chart));
  };
  const auto along_chain = [](const char* key) {
    return [key](const ReportValue& task) {
      return by_trajectory(task, [&](const ReportValue& entry) { return entry[key]; });
    };
  };
  add("Correlator", "t", "C(t)", [](const ReportValue& task) { return numbered(task["correlator"]); });
  add("Plaquette", "trajectory", "plaquette", along_chain("plaquette"));
  add("Energy violation", "trajectory", "ΔH", along_chain("delta_h"));
  add("PCAC mass", "trajectory", "mass", pcac_masses);
  add("Time per trajectory", "trajectory", "seconds", along_chain("seconds"));
  std::ranges::stable_sort(bars, {}, &Bar::label);
  if (!bars.empty()) panels.push_back(draw_bars("Time", "seconds", bars, names));
  return panels;
}

}  // namespace trefoil::cli
