// Charts, drawn as SVG.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "axis.hpp"

namespace trefoil::cli {

/// A drawing with its origin at the top left. Lengths are in pixels.
struct Panel {
  static constexpr int width = 760;

  std::string markup;
  int height;
};

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
inline constexpr std::array chart_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

struct Chart {
  struct Dimension {
    std::string label;
    Scale scale;
  };

  struct Point {
    double x;
    double y;
    double error = 0;  ///< Of y. A point whose error is not finite is not drawable.
  };

  struct Series {
    std::string label;          ///< Empty for none in the legend.
    std::vector<Point> points;  ///< Those that are not drawable leave a gap, and are counted below the chart.
  };

  std::string title;
  Dimension x;
  Dimension y;
  std::vector<Series> series;
  bool joined = false;                    ///< Whether lines join the points, as long as x rises.
  std::vector<std::string> remarks = {};  ///< Lines below the legend.
};

struct Bar {
  std::string label;
  std::string remark;  ///< In small print below the bar.
  double value;        ///< Drawable, and not negative.
  std::size_t group;
};

Panel draw_chart(const Chart& chart);

/// Horizontal bars, at least one. Each group has a colour and a line in the legend.
Panel draw_bars(const std::string& title, const std::string& unit, const std::vector<Bar>& bars,
                const std::vector<std::string>& groups);

/// A title above paragraphs.
Panel draw_notes(const std::string& title, const std::vector<std::string>& paragraphs);

}  // namespace trefoil::cli
