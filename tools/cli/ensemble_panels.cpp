#include "ensemble_panels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

constexpr std::array meson_keys{"correlator", "correlators", "pp"};
constexpr std::array baryon_keys{"proton", "neutron", "delta", "omega"};

Series numbers_of(const ReportValue& values) {
  Series numbers;
  for (const ReportValue& value : values.list()) numbers.push_back(value.number());
  return numbers;
}

/// cosh m(t) = (C(t - 1) + C(t + 1)) / 2 C(t) for t = 1 to T / 2, which is exact for one state and its image from
/// the other side. Before that C(t) and `sign` C(T - t) are averaged.
Series meson_masses(const Series& c, double sign) {
  const auto folded = [&](std::size_t t) { return t == 0 ? c[0] : (c[t % c.size()] + sign * c[c.size() - t]) / 2; };
  Series masses;
  for (std::size_t t = 1; t < c.size() / 2 + (sign > 0 ? 1 : 0); ++t) {
    masses.push_back(std::acosh((folded(t - 1) + folded(t + 1)) / (2 * folded(t))));
  }
  return masses;
}

/// m(t) = log C(t) / C(t + 1) for t = 1 to end - 1.
Series forward_masses(const Series& c, std::size_t end) {
  Series masses;
  for (std::size_t t = 1; t < std::min(end, c.size() - 1); ++t) masses.push_back(std::log(c[t] / c[t + 1]));
  return masses;
}

Series means_of(const std::vector<Series>& samples) {
  Series means;
  for (const Estimate& mean : jackknife(samples, samples.size(), std::identity())) means.push_back(mean.value);
  return means;
}

/// sum_t a(t) a(T - t) over t > 0, which is negative for a correlator that is odd in time.
double mirror_product(const Series& a) { return std::inner_product(a.begin() + 1, a.end(), a.rbegin(), 0.0); }

std::vector<Chart::Point> effective_masses(const std::vector<Series>& real, const std::vector<Series>& imaginary,
                                           bool baryon, std::optional<std::size_t> last_distance, std::size_t bin) {
  const auto size_of = [](const Series& c) { return std::inner_product(c.begin() + 1, c.end(), c.begin() + 1, 0.0); };
  const std::vector<Series>& samples = size_of(means_of(imaginary)) > size_of(means_of(real)) ? imaginary : real;
  const double sign = mirror_product(means_of(samples)) < 0 ? -1 : 1;
  const auto masses = [&](const Series& c) {
    if (last_distance) return forward_masses(c, *last_distance);
    return baryon ? forward_masses(c, c.size() / 2) : meson_masses(c, sign);  // The far half has the other parity.
  };
  std::vector<Chart::Point> points;
  for (const Estimate& mass : jackknife(samples, bin, masses)) {
    points.push_back({static_cast<double>(points.size() + 1), mass.value, mass.error});
  }
  return points;
}

struct LabelledSeries {
  std::string label;
  ReportValue by_time;
};

/// The first few series within an array that has the `axes` before t, at the first momentum. Returns how many it has.
std::size_t find_series(std::vector<LabelledSeries>& found, const ReportValue& task, const LabelledSeries& array,
                        std::span<const std::string> axes) {
  if (axes.empty()) {
    if (found.size() < chart_colours.size()) found.push_back(array);
    return 1;
  }
  const std::vector<ReportValue> parts = array.by_time.list();
  const std::vector<ReportValue> labels = task["coordinates"][axes[0]].list();
  std::size_t count = 0;
  for (std::size_t i = 0; i < parts.size() && (i == 0 || axes[0] != "momentum"); ++i) {
    const Json name = i < labels.size() ? labels[i].json() : Json(i);
    const std::string label = text("{}{}{} {}", array.label, array.label.empty() ? "" : "; ", axes[0],
                                   name.is_string() ? name.get<std::string>() : name.dump());
    count += find_series(found, task, {label, parts[i]}, axes.subspan(1));
  }
  return count;
}

}  // namespace

void Ensemble::add(double position, const ReportValue& task) {
  ++count_;
  if (const ReportValue last = task["last_distance"]; last.json().is_number_unsigned()) {
    const auto distance = last.json().get<std::size_t>();
    last_distance_ = std::min(last_distance_.value_or(distance), distance);
  }
  for (const char* key : meson_keys) add_correlators(key, task);
  for (const char* key : baryon_keys) add_correlators(key, task);
  if (task["energy"].json().is_array() && task["times"].json().is_array()) add_flow(position, task);
  if (task["plaquette"].json().is_number()) plaquettes_.push_back({position, task["plaquette"].number()});
}

void Ensemble::add_correlators(const std::string& key, const ReportValue& task) {
  const ReportValue array = task[key];
  if (!array.json().is_array() || array.json().empty()) return;
  std::vector<std::string> axes;
  for (const ReportValue& name : task["axes"][key].list()) axes.push_back(name.words());
  if (axes.empty() && array.json().front().is_number()) axes = {"t"};
  const bool complex = !axes.empty() && axes.back() == "complex";
  if (complex) axes.pop_back();
  if (axes.empty() || axes.back() != "t") return;
  axes.pop_back();

  std::vector<LabelledSeries> found;
  Correlators& kept = correlators_[key];
  kept.all = find_series(found, task, {"", array}, axes);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (i == kept.channels.size()) kept.channels.push_back({found[i].label});
    Series& real = kept.channels[i].real.emplace_back();
    Series& imaginary = kept.channels[i].imaginary.emplace_back();
    for (const ReportValue& value : found[i].by_time.list()) {
      const auto [re, im] = complex ? value.pair("[re, im]") : std::pair{value.number(), 0.0};
      real.push_back(re);
      imaginary.push_back(im);
    }
    if (real.empty() || real.size() != kept.channels[i].real.front().size()) {
      throw InputError(array.path(), text("it has {} time slices for {} {}, and {} at first", real.size(), counter_,
                                          count_, kept.channels[i].real.front().size()));
    }
  }
}

/// Adaptive steps give each configuration its own times, so t^2 E is interpolated to those of the first.
void Ensemble::add_flow(double position, const ReportValue& task) {
  const Series times = numbers_of(task["times"]);
  const Series energies = numbers_of(task["energy"]);
  if (times.empty() || times.size() != energies.size()) return;
  if (flow_times_.empty()) flow_times_ = times;
  const auto scaled = [&](std::size_t n) { return times[n] * times[n] * energies[n]; };
  Series& curve = scaled_energies_.emplace_back();
  std::size_t n = 0;
  for (const double t : flow_times_) {
    while (n + 1 < times.size() && times[n + 1] <= t) ++n;
    if (times[n] == t || n + 1 == times.size()) {
      curve.push_back(times[n] == t ? scaled(n) : NAN);
    } else {
      curve.push_back(std::lerp(scaled(n), scaled(n + 1), (t - times[n]) / (times[n + 1] - times[n])));
    }
  }
  if (const Series charges = numbers_of(task["charge"]); !charges.empty())
    charges_.push_back({position, charges.back()});
}

std::string Ensemble::title(const std::string& subject) const { return text("{} of {}", subject, label_); }

void Ensemble::draw(std::vector<Panel>& panels, std::size_t bin) const {
  if (count_ > 1 && count_ < 2 * bin) {
    throw InputError(
        text("--bin {} leaves fewer than two bins of the {} configurations; use {} at most", bin, count_, count_ / 2));
  }
  const std::string errors =
      count_ == 1 ? "One configuration gives no errors."
                  : text("The errors are from a jackknife of {} configurations in {} bins.", count_, count_ / bin);
  for (const auto& [key, kept] : correlators_) {
    const bool baryon = std::ranges::count(baryon_keys, key) > 0;
    Chart chart{title(baryon ? "Effective " + key + " mass" : "Effective mass"),
                {"t", Scale::integer},
                {"a m(t)", Scale::linear},
                {},
                false,
                {errors}};
    for (const Channel& channel : kept.channels) {
      chart.series.push_back(
          {channel.label, effective_masses(channel.real, channel.imaginary, baryon, last_distance_, bin)});
    }
    if (kept.all > kept.channels.size()) {
      chart.remarks.push_back(text("These are the first {} of {} channels.", kept.channels.size(), kept.all));
    }
    panels.push_back(draw_chart(chart));
  }
  if (!scaled_energies_.empty()) {
    std::vector<Chart::Point> points;
    for (const Estimate& mean : jackknife(scaled_energies_, bin, std::identity())) {
      points.push_back({flow_times_[points.size()], mean.value, mean.error});
    }
    panels.push_back(draw_chart(
        {title("t² E"), {"flow time t", Scale::linear}, {"t² E", Scale::linear}, {{"", points}}, true, {errors}}));
  }
  const auto add_history = [&](const std::string& subject, const char* axis, const std::vector<Chart::Point>& points) {
    if (points.size() < 2) return;
    const bool whole = std::ranges::all_of(points, [](const auto& point) { return point.x == std::floor(point.x); });
    panels.push_back(draw_chart({title(subject),
                                 {counter_, whole ? Scale::integer : Scale::linear},
                                 {axis, Scale::linear},
                                 {{"", points}},
                                 true}));
  };
  add_history("Topological charge", "Q at the end of the flow", charges_);
  add_history("Plaquette", "plaquette", plaquettes_);
}

}  // namespace trefoil::cli
