#include "jackknife.hpp"

#include <algorithm>
#include <cmath>

namespace trefoil::cli {

std::vector<Estimate> jackknife(const std::vector<Series>& samples, std::size_t bin,
                                const std::function<Series(const Series&)>& f) {
  const std::size_t count = samples.size();
  const auto sum_of = [&](std::size_t first, std::size_t end) {
    Series sum(samples.front().size());
    for (std::size_t n = first; n < end; ++n) std::ranges::transform(sum, samples[n], sum.begin(), std::plus());
    return sum;
  };
  const Series total = sum_of(0, count);
  const auto without = [&](std::size_t first, std::size_t end) {
    Series mean = sum_of(first, end);
    for (std::size_t i = 0; i < mean.size(); ++i) {
      mean[i] = (total[i] - mean[i]) / static_cast<double>(count - (end - first));
    }
    return f(mean);
  };
  const std::size_t bins = count / bin;
  std::vector<Series> resamples;
  for (std::size_t b = 0; bins > 1 && b < bins; ++b) {
    resamples.push_back(without(b * count / bins, (b + 1) * count / bins));
  }

  std::vector<Estimate> estimates;
  const auto size = static_cast<double>(resamples.size());
  for (const double value : without(0, 0)) {
    const std::size_t i = estimates.size();
    double mean = 0;
    double variance = 0;
    for (const Series& resample : resamples) mean += resample[i] / size;
    for (const Series& resample : resamples) variance += (size - 1) / size * std::pow(resample[i] - mean, 2);
    estimates.push_back({value, std::sqrt(variance)});
  }
  return estimates;
}

}  // namespace trefoil::cli
