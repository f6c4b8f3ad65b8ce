#include "statistics.hpp"

#include <cmath>
#include <numeric>
#include <vector>

namespace trefoil::slater {
namespace {

struct Moments {
  explicit Moments(std::span<const double> series)
      : count(static_cast<double>(series.size())), mean(std::accumulate(series.begin(), series.end(), 0.0) / count) {
    for (const double value : series) variance += (value - mean) * (value - mean) / (count - 1);
  }

  double naive_error() const { return std::sqrt(variance / count); }

  /// As the energy of an eigenstate is, but for rounding.
  bool is_constant() const { return std::sqrt(variance) <= 1e-12 * std::abs(mean); }

  double count;
  double mean;
  double variance = 0;
};

}  // namespace

Estimate blocked_mean(std::span<const double> series, std::size_t chains) {
  constexpr std::size_t enough_chains = 32;
  constexpr std::size_t fewest_blocks = 8;
  const Moments single(series);
  if (chains >= enough_chains) {
    const std::size_t length = series.size() / chains;
    std::vector<double> means(chains);
    for (std::size_t i = 0; i < chains; ++i) means[i] = Moments(series.subspan(i * length, length)).mean;
    return {single.mean, Moments(means).naive_error(), static_cast<int>(length), true};
  }

  Estimate estimate{single.mean, single.naive_error(), 1, single.is_constant()};
  std::vector<double> blocks(series.begin(), series.end());
  while (!estimate.reliable && blocks.size() >= 2 * fewest_blocks) {
    for (std::size_t i = 0; i < blocks.size() / 2; ++i) blocks[i] = (blocks[2 * i] + blocks[2 * i + 1]) / 2;
    blocks.resize(blocks.size() / 2);
    estimate.block *= 2;
    estimate.error = std::sqrt(Moments(blocks).variance * estimate.block / single.count);
    estimate.reliable =
        std::pow(estimate.block, 3) > 2 * single.count * std::pow(estimate.error / single.naive_error(), 4);
  }
  return estimate;
}

bool has_equilibrated(std::span<const double> series) {
  const std::span<const double> late = series.subspan(series.size() / 4);
  const Moments moments(late);
  if (moments.is_constant()) return true;

  // If correlations fall as exp(-t / T), the mean square of a step is 2 variance / T.
  constexpr double correlation_times = 24;
  double steps = 0;
  for (std::size_t i = 1; i < late.size(); ++i) steps += std::pow(late[i] - late[i - 1], 2);
  if (steps < correlation_times * 2 * moments.variance) return false;

  const auto error_after = [&](std::size_t eighths) {
    return Moments(series.subspan(series.size() * eighths / 8)).naive_error();
  };
  std::size_t best = 0;
  for (std::size_t eighths = 1; eighths < 7; ++eighths)
    best = error_after(eighths) < error_after(best) ? eighths : best;
  return best <= 4;
}

}  // namespace trefoil::slater
