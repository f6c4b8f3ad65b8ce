#include "autocorrelation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trefoil::cli {

/// The sum over lags ends where the tail that it leaves out, exp(-W / T), falls below its own noise.
Mean mean_of(std::span<const double> series) {
  constexpr double safety = 1.5;      // T over the decay time that tau suggests.
  constexpr double least_times = 50;  // A series of fewer tau says little about its own tau.
  const auto count = static_cast<double>(series.size());
  const double mean = std::accumulate(series.begin(), series.end(), 0.0) / count;
  const auto covariance = [&](std::size_t lag) {
    double sum = 0;
    for (std::size_t i = lag; i < series.size(); ++i) sum += (series[i] - mean) * (series[i - lag] - mean);
    return sum / (count - static_cast<double>(lag));
  };
  if (series.size() == 1) return {mean, NAN, 0.5, false};
  const double variance = covariance(0);
  if (variance == 0) return {mean, 0, 0.5, count >= least_times};

  double tau = 0.5;
  double window = 0;
  for (std::size_t lag = 1; lag <= series.size() / 2; ++lag) {
    window = static_cast<double>(lag);
    tau += covariance(lag) / variance;
    if (!(tau > 0.5)) break;
    const double decay = safety / std::log((2 * tau + 1) / (2 * tau - 1));
    if (std::exp(-window / decay) < decay / std::sqrt(window * count)) break;
  }
  tau = std::max(0.5, tau * (1 + (2 * window + 1) / count));  // The mean was taken from the same series.
  return {mean, std::sqrt(2 * tau * variance / count), tau, count >= least_times * tau};
}

}  // namespace trefoil::cli
