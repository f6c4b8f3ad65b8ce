// What the benchmarks share.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/timing.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::bench {

/// From an idle device to an idle device, on the slowest rank. All ranks get the same value.
inline double seconds_of(Context& context, const std::function<void()>& work) {
  const auto slowest = [&](double mine) {
    std::vector<double> ranks(context.communicator().size());
    ranks[context.communicator().rank()] = mine;
    context.communicator().sum(ranks);
    return *std::max_element(ranks.begin(), ranks.end());
  };
  context.backend()->synchronize();
  slowest(0);
  return slowest(seconds_on(*context.backend(), work));
}

/// For tests, which check a benchmark's answers and not its times.
inline bool brief() { return std::getenv("TREFOIL_BRIEF_BENCHMARKS") != nullptr; }

/// Over 15 samples of about 40 ms each, after a warm-up.
inline double median_seconds(Context& context, const std::function<void()>& call) {
  const int samples = brief() ? 3 : 15;
  const double sample_seconds = brief() ? 0.001 : 0.04;
  call();
  const int calls = 1 + static_cast<int>(sample_seconds / seconds_of(context, call));
  const auto sample = [&] {
    for (int i = 0; i < calls; ++i) call();
  };
  std::vector<double> seconds(samples);
  for (double& time : seconds) time = seconds_of(context, sample) / calls;
  std::sort(seconds.begin(), seconds.end());
  return seconds[samples / 2];
}

/// Adds `stream_gb_per_s`, the sum over ranks, and returns it in bytes per second.
inline double report_bandwidth(Context& context, Json& report) {
  static double measured = 0;
  seconds_of(context, [&] {
    if (measured == 0 || !brief()) measured = context.backend()->measure_bandwidth();
  });
  double bandwidth = measured;
  context.communicator().sum({&bandwidth, 1});
  report["stream_gb_per_s"] = bandwidth / 1e9;
  context.log().note(text("memory bandwidth {:.1f} GB/s", bandwidth / 1e9));
  return bandwidth;
}

inline std::vector<Field> noise(const Space& space, int count) {
  std::vector<Field> fields = make_fields(space, count);
  for (int i = 0; i < count; ++i) fill_gaussian(fields[i], RandomStream(1, "benchmark source", i));
  return fields;
}

}  // namespace trefoil::bench
