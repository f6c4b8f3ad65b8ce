// The range and the ticks of one axis of a chart.
#pragma once

#include <string>
#include <vector>

namespace trefoil::cli {

enum class Scale { linear, integer, logarithmic };

/// Whether a value has a place on a scale.
bool drawable(double value, Scale scale);

class Axis {
 public:
  struct Tick {
    double fraction;
    std::string label;  ///< SVG markup; empty for a minor tick.
  };

  /// Spans the values, of which there is at least one, between two round numbers. All must be drawable.
  Axis(const std::vector<double>& values, Scale scale);

  /// 0 at the low end, and 1 at the high end.
  double fraction(double value) const;

  std::vector<Tick> ticks() const;

 private:
  Scale scale_;
  // The major ticks are at first_ * step_, ..., last_ * step_: of the value, or of its decimal logarithm.
  double step_;
  int first_;
  int last_;
};

}  // namespace trefoil::cli
