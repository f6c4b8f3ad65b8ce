#include "axis.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

// Differences and steps of values between these neither overflow nor underflow.
constexpr double largest_drawn = 1e300;
constexpr double smallest_resolved = 1e-300;

/// The least of 1, 2 and 5 times a power of ten that is not below `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

bool drawable(double value, Scale scale) {
  return std::abs(value) <= largest_drawn && (scale != Scale::logarithmic || value > 0);
}

Axis::Axis(const std::vector<double>& values, Scale scale) : scale_(scale) {
  auto [low, high] = std::ranges::minmax(values);
  if (scale == Scale::logarithmic) {
    low = std::floor(std::log10(low));
    high = std::max(std::ceil(std::log10(high)), low + 1);
    step_ = round_step(std::max((high - low) / 10, 1.0));
  } else {
    // Values that differ only by rounding, as degenerate eigenvalues do, are drawn as equal.
    const double size = std::max(std::abs(low), std::abs(high));
    if (high - low <= 1e-4 * size || size < smallest_resolved) {
      const double margin = size < smallest_resolved ? 1 : size / 10;
      low -= margin;
      high += margin;
    }
    step_ = round_step(std::max((high - low) / 7, scale == Scale::integer ? 1.0 : 0.0));
  }
  first_ = static_cast<int>(std::floor(low / step_));
  last_ = static_cast<int>(std::ceil(high / step_));
}

double Axis::fraction(double value) const {
  return ((scale_ == Scale::logarithmic ? std::log10(value) : value) / step_ - first_) / (last_ - first_);
}

std::vector<Axis::Tick> Axis::ticks() const {
  const bool logarithmic = scale_ == Scale::logarithmic;
  const double intervals = last_ - first_;
  std::vector<Tick> ticks;
  for (int i = first_; i <= last_; ++i) {
    const std::string number = text("{:.7g}", i * step_);
    ticks.push_back({(i - first_) / intervals,
                     logarithmic ? text(R"(10<tspan dy="-6" font-size="11">{}</tspan>)", number) : number});
    if (!logarithmic || i == last_) continue;
    // Within one decade, its multiples; within a few, the powers of ten.
    for (int minor = 2; step_ == 1 && minor < 10; ++minor) {
      ticks.push_back({(i - first_ + std::log10(minor)) / intervals, ""});
    }
    for (int minor = 1; step_ <= 5 && minor < step_; ++minor) {
      ticks.push_back({(i - first_ + minor / step_) / intervals, ""});
    }
  }
  return ticks;
}

}  // namespace trefoil::cli
