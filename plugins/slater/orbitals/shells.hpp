// Choosing the lowest orbitals, each of which has three quantum numbers.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "trefoil/core/config.hpp"

namespace trefoil::slater {

using QuantumNumbers = std::array<int, 3>;

/// The `electrons` states of lowest `level`, among those with quantum numbers from `least` to `most`. A partly filled
/// shell would leave the choice open, and is refused.
inline std::vector<QuantumNumbers> closed_shells(const Config& config, int least, int most,
                                                 int (*level)(const QuantumNumbers&)) {
  std::vector<QuantumNumbers> states;
  for (int z = least; z <= most; ++z) {
    for (int y = least; y <= most; ++y) {
      for (int x = least; x <= most; ++x) states.push_back({x, y, z});
    }
  }
  const auto lower = [&](const QuantumNumbers& a, const QuantumNumbers& b) { return level(a) < level(b); };
  std::stable_sort(states.begin(), states.end(), lower);

  const int electrons = config.get<int>("electrons");
  const auto [first, end] = std::equal_range(states.begin(), states.end(), states.at(electrons - 1), lower);
  if (end != states.begin() + electrons) {
    config.fail("electrons", std::to_string(electrons) + " electrons leave a shell open; use " +
                                 std::to_string(first - states.begin()) + " or " +
                                 std::to_string(end - states.begin()));
  }
  states.resize(electrons);
  return states;
}

}  // namespace trefoil::slater
