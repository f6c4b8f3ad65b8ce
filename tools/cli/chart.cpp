#include "chart.hpp"

#include <algorithm>
#include <set>

#include "escape.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

constexpr int page_margin = 20;
constexpr int line_height = 20;
constexpr int frame_top = 48;
constexpr int frame_right = Panel::width - 40;
constexpr std::size_t line_letters = 92;  ///< What fits across a panel.

/// The box between the axes.
struct Frame {
  int left;
  int bottom;

  double x(double fraction) const { return left + fraction * (frame_right - left); }
  double y(double fraction) const { return bottom - fraction * (bottom - frame_top); }
};

/// Moves a position in UTF-8 text back to the start of a letter.
std::size_t letter_start(const std::string& words, std::size_t position) {
  while ((static_cast<unsigned char>(words[position]) & 0xc0U) == 0x80U) --position;
  return position;
}

/// The middle goes, because paths differ at their ends.
std::string shortened(const std::string& name, std::size_t letters) {
  std::string words = printable(name);
  if (words.size() <= letters) return words;
  return words.substr(0, letter_start(words, letters / 3)) + "…" +
         words.substr(letter_start(words, words.size() - 2 * letters / 3));
}

std::string svg_text(double x, double y, const std::string& words, std::string_view attributes = "") {
  return text("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, xml_text(words));
}

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view colour) {
  return text("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"/>\n", x1, y1, x2, y2, colour);
}

std::string svg_box(double x, double y, double width, double height, std::string_view attributes) {
  return text("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" {}/>\n", x, y, width, height,
              attributes);
}

const char* colour_of(std::size_t series) { return chart_colours[series % chart_colours.size()]; }

Panel titled_panel(const std::string& title) {
  return {svg_text(page_margin, 30, shortened(title, 68), R"(font-size="16" font-weight="bold")"), frame_top};
}

void add_line_of_text(Panel& panel, const std::string& words, int left = page_margin) {
  panel.markup += svg_text(left, panel.height + 5, words);
  panel.height += line_height;
}

void add_legend_line(Panel& panel, std::size_t series, const std::string& label) {
  panel.markup += svg_box(page_margin, panel.height - 4, 18, 9, text(R"(fill="{}")", colour_of(series)));
  add_line_of_text(panel, shortened(label, line_letters), page_margin + 26);
}

void add_x_axis(Panel& panel, const Frame& frame, const Axis& axis, const std::string& label) {
  for (const Axis::Tick& tick : axis.ticks()) {
    const double x = frame.x(tick.fraction);
    panel.markup += svg_line(x, frame.bottom, x, frame.bottom + (tick.label.empty() ? 3 : 6), "black");
    if (tick.label.empty()) continue;
    panel.markup += svg_line(x, frame_top, x, frame.bottom, "#e4e4e4");
    panel.markup += text("<text class=\"x-tick\" x=\"{:.1f}\" y=\"{}\" text-anchor=\"middle\">{}</text>\n", x,
                         frame.bottom + 21, tick.label);
  }
  panel.markup += svg_line(frame.left, frame.bottom, frame_right, frame.bottom, "black");
  panel.markup += svg_text(frame.x(0.5), frame.bottom + 42, label, R"(text-anchor="middle")");
  panel.height = frame.bottom + 62;
}

void add_y_axis(Panel& panel, const Frame& frame, const Axis& axis, const std::string& label) {
  for (const Axis::Tick& tick : axis.ticks()) {
    const double y = frame.y(tick.fraction);
    panel.markup += svg_line(frame.left - (tick.label.empty() ? 3 : 6), y, frame.left, y, "black");
    if (tick.label.empty()) continue;
    if (tick.fraction > 0) panel.markup += svg_line(frame.left, y, frame_right, y, "#e4e4e4");
    panel.markup += text("<text class=\"y-tick\" x=\"{}\" y=\"{:.1f}\" dy=\"5\" text-anchor=\"end\">{}</text>\n",
                         frame.left - 10, y, tick.label);
  }
  panel.markup += svg_line(frame.left, frame_top, frame.left, frame.bottom, "black");
  panel.markup += svg_text(-frame.y(0.5), page_margin + 10, label, "transform=\"rotate(-90)\" text-anchor=\"middle\"");
}

bool has_place(const Chart& chart, const Chart::Point& point) {
  return drawable(point.x, chart.x.scale) && drawable(point.y - point.error, chart.y.scale) &&
         drawable(point.y + point.error, chart.y.scale);
}

std::string svg_series(const Chart& chart, std::size_t series, const Frame& frame, const Axis& x_axis,
                       const Axis& y_axis) {
  constexpr std::size_t most_marked = 130;  // More markers would hide their line.
  const std::vector<Chart::Point>& points = chart.series[series].points;
  std::string path;
  std::string markers;
  const Chart::Point* previous = nullptr;
  for (const Chart::Point& point : points) {
    if (!has_place(chart, point)) {
      previous = nullptr;
      continue;
    }
    const double x = frame.x(x_axis.fraction(point.x));
    const double y = frame.y(y_axis.fraction(point.y));
    const bool continues = previous != nullptr && previous->x <= point.x;
    if (chart.joined) path += continues ? text("L{:.1f} {:.1f}", x, y) : text("M{:.1f} {:.1f}h0", x, y);
    if (point.error > 0) {
      markers += text("<path class=\"error\" d=\"M{:.1f} {:.1f}V{:.1f}\" stroke=\"{}\"/>\n", x,
                      frame.y(y_axis.fraction(point.y - point.error)), frame.y(y_axis.fraction(point.y + point.error)),
                      colour_of(series));
    }
    if (!chart.joined || points.size() <= most_marked) {
      markers += text("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\"><title>{:.10g}, {:.10g}{}</title></circle>\n", x, y,
                      point.x, point.y, point.error > 0 ? text(" ± {:.4g}", point.error) : "");
    }
    previous = &point;
  }
  const std::string line = text(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.6" stroke-linecap="round"/>)",
                                path, colour_of(series));
  return text("<g class=\"series\" fill=\"{}\">{}\n{}</g>\n", colour_of(series), path.empty() ? "" : line, markers);
}

}  // namespace

Panel draw_chart(const Chart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  std::size_t total = 0;
  for (const Chart::Series& series : chart.series) {
    total += series.points.size();
    for (const Chart::Point& point : series.points) {
      if (!has_place(chart, point)) continue;
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.y - point.error, point.y + point.error});
    }
  }
  Panel panel = titled_panel(chart.title);
  if (!xs.empty()) {
    const Frame frame{120, frame_top + 280};
    const Axis x_axis(xs, chart.x.scale);
    const Axis y_axis(ys, chart.y.scale);
    add_x_axis(panel, frame, x_axis, chart.x.label);
    add_y_axis(panel, frame, y_axis, chart.y.label);
    for (std::size_t i = 0; i < chart.series.size(); ++i) panel.markup += svg_series(chart, i, frame, x_axis, y_axis);
  }
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    if (!chart.series[i].label.empty()) add_legend_line(panel, i, chart.series[i].label);
  }
  for (const std::string& remark : chart.remarks) add_line_of_text(panel, remark);
  if (xs.size() < total) {
    add_line_of_text(panel, text("Not drawn: {} of {} points, for a value that is {}not finite.", total - xs.size(),
                                 total, chart.y.scale == Scale::logarithmic ? "not positive or " : ""));
  }
  return panel;
}

Panel draw_bars(const std::string& title, const std::string& unit, const std::vector<Bar>& bars,
                const std::vector<std::string>& groups) {
  constexpr int row_height = 52;
  constexpr int bar_height = 11;
  // The axis starts at zero, and rises even if no bar does.
  const double longest = std::ranges::max(bars, {}, &Bar::value).value;
  const Axis axis({0, longest > 0 ? longest : 1}, Scale::linear);
  const Frame frame{page_margin + 5, frame_top + row_height * static_cast<int>(bars.size())};

  Panel panel = titled_panel(title);
  add_x_axis(panel, frame, axis, unit);
  std::set<std::size_t> shown;
  int y = frame_top;
  for (const Bar& bar : bars) {
    panel.markup += svg_text(frame.left + 4, y + 13, shortened(bar.label, line_letters));
    panel.markup += svg_box(frame.left, y + 18, frame.x(axis.fraction(bar.value)) - frame.left, bar_height,
                            text(R"(class="bar" fill="{}")", colour_of(bar.group)));
    panel.markup += svg_text(frame.left + 4, y + 42, bar.remark, R"(font-size="11" fill="#444")");
    shown.insert(bar.group);
    y += row_height;
  }
  for (const std::size_t group : shown) add_legend_line(panel, group, groups.at(group));
  return panel;
}

Panel draw_notes(const std::string& title, const std::vector<std::string>& paragraphs) {
  Panel panel = titled_panel(title);
  for (const std::string& paragraph : paragraphs) {
    std::string rest = printable(paragraph);
    while (rest.size() > line_letters) {
      const std::size_t space = rest.rfind(' ', line_letters);
      const std::size_t end = space != std::string::npos ? space + 1 : letter_start(rest, line_letters);
      add_line_of_text(panel, rest.substr(0, end));
      rest.erase(0, end);
    }
    add_line_of_text(panel, rest);
  }
  return panel;
}

}  // namespace trefoil::cli
