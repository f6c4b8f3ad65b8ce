#include "flow_scales.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace trefoil {
namespace {

/// The polynomial of t^2 E for the interval that ends at times[end], in Newton's form.
class Interpolation {
 public:
  Interpolation(std::span<const double> times, std::span<const double> energy, std::size_t end) {
    const std::size_t count = std::min<std::size_t>(4, times.size());
    const std::size_t first = std::min(std::max<std::size_t>(end, 2) - 2, times.size() - count);
    times_ = times.subspan(first, count);
    for (std::size_t n = 0; n < count; ++n) differences_.push_back(times_[n] * times_[n] * energy[first + n]);
    for (std::size_t order = 1; order < count; ++order) {
      for (std::size_t n = count - 1; n >= order; --n) {
        differences_[n] = (differences_[n] - differences_[n - 1]) / (times_[n] - times_[n - order]);
      }
    }
  }

  struct Point {
    double value, slope;
  };

  Point at(double t) const {
    Point point{};
    for (std::size_t n = times_.size(); n-- > 0;) {
      point = {differences_[n] + (t - times_[n]) * point.value, point.value + (t - times_[n]) * point.slope};
    }
    return point;
  }

 private:
  std::span<const double> times_;
  std::vector<double> differences_;
};

/// Where a function that is negative at `low` reaches zero, if it has done so at `high`.
template <class Function>
std::optional<double> crossing(double low, double high, const Function& excess) {
  if (excess(high) < 0) return std::nullopt;
  for (int halving = 0; halving < 52; ++halving) {
    const double middle = (low + high) / 2;
    (excess(middle) < 0 ? low : high) = middle;
  }
  return high;
}

}  // namespace

FlowScales flow_scales(std::span<const double> times, std::span<const double> energy, double reference) {
  std::optional<double> t0;
  std::optional<double> w0_squared;
  for (std::size_t n = 1; n < times.size(); ++n) {
    const Interpolation curve(times, energy, n);
    if (!t0) t0 = crossing(times[n - 1], times[n], [&](double t) { return curve.at(t).value - reference; });
    if (!w0_squared)
      w0_squared = crossing(times[n - 1], times[n], [&](double t) { return t * curve.at(t).slope - reference; });
  }
  return {t0, w0_squared ? std::optional(std::sqrt(*w0_squared)) : std::nullopt};
}

}  // namespace trefoil
