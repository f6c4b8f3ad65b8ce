// Counter-based random numbers: a function of what they are for, never of the order in which they are drawn.
#pragma once

#include <cstdint>
#include <string_view>

namespace trefoil {

/// Names a family of random numbers. With a global site and a draw, it fixes a Philox key and counter, so that no two
/// uses share numbers and all backends and partitions get the same.
struct RandomStream {
  /// `purpose` is a fixed text such as "hot start"; `step` counts trajectories, sweeps or sources.
  constexpr RandomStream(std::uint64_t seed_value, std::string_view purpose_text, std::uint64_t step_count = 0)
      : seed(seed_value), step(step_count) {
    for (const char letter : purpose_text) {  // FNV-1a
      purpose = (purpose ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
    }
  }

  std::uint64_t seed;
  std::uint64_t purpose = 0xcbf29ce484222325U;
  std::uint64_t step;
};

}  // namespace trefoil
